const TICK_MS = 1_000;
/** After a shorter pause a connection is very likely still good. */
const PAUSE_MS = 10_000;

/**
 * Calls back when the page is in view again after a pause. A laptop's lid fires no event, so the sign is that the clock
 * has gone on without the timers.
 */
export function onResume(callback: () => void, signal: AbortSignal) {
  let seenAt = Date.now();
  const check = () => {
    if (document.hidden) return;
    const paused = Date.now() - seenAt > PAUSE_MS;
    seenAt = Date.now();
    if (paused) callback();
  };
  const timer = setInterval(check, TICK_MS);
  document.addEventListener("visibilitychange", check, { signal });
  signal.addEventListener("abort", () => clearInterval(timer));
}

import { useSyncExternalStore } from "react";

let serverAheadMs = 0;

/** Deadlines are the server's, and a phone's clock can be minutes off. */
export function syncClock(serverTime: string) {
  serverAheadMs = Date.parse(serverTime) - Date.now();
}

export const serverNow = () => Date.now() + serverAheadMs;

/** One timer for all who ask, since a long list has hundreds of times in it. */
function ticker(everyMs: number) {
  const listeners = new Set<() => void>();
  let [ticks, timer] = [0, 0];
  const tick = () => {
    ticks++;
    for (const listener of listeners) listener();
  };
  const subscribe = (listener: () => void) => {
    if (listeners.size === 0) {
      timer = window.setInterval(tick, everyMs);
      document.addEventListener("visibilitychange", tick);
    }
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
      if (listeners.size > 0) return;
      clearInterval(timer);
      document.removeEventListener("visibilitychange", tick);
    };
  };
  return { subscribe, ticks: () => ticks };
}

const tickers: Record<number, ReturnType<typeof ticker>> = {};

/** The server's time. The component renders again every `everyMs`, and when the page comes back into view. */
export function useNow(everyMs: number): number {
  tickers[everyMs] ??= ticker(everyMs);
  useSyncExternalStore(tickers[everyMs].subscribe, tickers[everyMs].ticks);
  return serverNow();
}

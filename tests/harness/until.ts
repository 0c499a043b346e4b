import { setTimeout as sleep } from "node:timers/promises";

/** Only a failing test waits this long, so it allows for a loaded machine. */
const PATIENCE_MS = 60_000;
const POLL_MS = 20;

type Falsy = false | "" | null | undefined;

/** Polls until `probe` gives a value. `what` completes "Timed out waiting for", and may describe the last state. */
export async function until<T>(
  what: string | (() => string),
  probe: () => T | Falsy | Promise<T | Falsy>,
  timeoutMs = PATIENCE_MS,
): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await probe();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${typeof what === "string" ? what : what()}`);
    await sleep(POLL_MS);
  }
}

/** Polls until the text that `read` gives has `wanted` in it, and returns that text. */
export async function untilText(read: () => string | Promise<string>, wanted: string | RegExp): Promise<string> {
  let text = "";
  await until(
    () => `${wanted} in text that ends:\n${text.slice(-4000)}`,
    async () => {
      text = await read();
      return typeof wanted === "string" ? text.includes(wanted) : wanted.test(text);
    },
  );
  return text;
}

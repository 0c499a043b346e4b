import { useEffect, useState } from "react";

let serverAheadMs = 0;

/** Deadlines are the server's, and a phone's clock can be minutes off. */
export function syncClock(serverTime: string) {
  serverAheadMs = Date.parse(serverTime) - Date.now();
}

export const serverNow = () => Date.now() + serverAheadMs;

/** The server's time. The component renders again every `everyMs`. */
export function useNow(everyMs: number): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return serverNow();
}

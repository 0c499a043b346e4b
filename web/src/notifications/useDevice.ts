import { useEffect, useRef } from "react";
import { useLive } from "../live/store";
import { closeNotifications } from "./registration";

/** Set once someone has turned push on in this browser. */
export const STORAGE_KEY = "agentwire.push";
/** A push can overtake the event stream, so a notification this new may be of a request that is not known yet. */
const OVERTAKING_MS = 10_000;

/** Keeps this browser's subscription alive, and takes down notifications of requests that have been settled. */
export function useDevice(userId: string) {
  useEffect(() => {
    if (!localStorage.getItem(STORAGE_KEY)) return;
    import("./subscription")
      .then(({ keepSubscribed }) => keepSubscribed(userId))
      .catch(() => {
        // The next load tries again, and the settings show that push is off.
      });
  }, [userId]);

  const pending = useLive((state) => state?.pending);
  const before = useRef<string[]>([]);
  useEffect(() => {
    if (!pending) return;
    const [known, waiting] = [before.current, pending.map(({ id }) => `/approvals/${id}`)];
    before.current = waiting;
    void closeNotifications(
      ({ tag, data }) =>
        tag.startsWith("/approvals/") &&
        !waiting.includes(tag) &&
        (known.includes(tag) || Date.now() - data.shownAt > OVERTAKING_MS),
    );
  }, [pending]);
}

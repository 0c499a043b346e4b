import { useCallback, useSyncExternalStore } from "react";

const PREFIX = "agentwire.";

/** A choice that belongs to this browser, not to the account. */
export function preference<Value extends string | boolean>(name: string, fallback: Value) {
  const stored = localStorage.getItem(PREFIX + name);
  const value = stored === null ? fallback : typeof fallback === "boolean" ? stored === "true" : stored;
  return value as Value extends boolean ? boolean : string;
}

function subscribe(listener: () => void) {
  addEventListener("storage", listener);
  return () => removeEventListener("storage", listener);
}

/** The same, kept in step across components and tabs. */
export function usePreference<Value extends string | boolean>(name: string, fallback: Value) {
  const value = useSyncExternalStore(subscribe, () => preference(name, fallback));
  const set = useCallback(
    (next: typeof value) => {
      localStorage.setItem(PREFIX + name, String(next));
      // The browser tells only the other tabs.
      dispatchEvent(new Event("storage"));
    },
    [name],
  );
  return [value, set] as const;
}

import { useEffect, useEffectEvent } from "react";
import { preference } from "../lib/preference";

export const SHORTCUTS_PREFERENCE = "shortcuts";
/** `g` and a letter go to a page. */
const LEADER = "g";
const LEADER_LASTS_MS = 1_500;

const chords = new WeakMap<KeyboardEvent, string | undefined>();
let leaderAt = Number.NEGATIVE_INFINITY;

/** A key that could be meant as text is never a shortcut, also while a terminal is still on its way. */
function isFree(event: KeyboardEvent): boolean {
  const target = event.target as Element;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || event.defaultPrevented) return false;
  if (target.closest("input, textarea, select") || document.querySelector("dialog[open], [data-awaits-keys]")) {
    return false;
  }
  return preference(SHORTCUTS_PREFERENCE, true);
}

/** Worked out once for each press, however many hooks listen. */
function chordOf(event: KeyboardEvent): string | undefined {
  if (!chords.has(event)) {
    const led = event.timeStamp - leaderAt < LEADER_LASTS_MS;
    const chord = isFree(event) ? (led ? `${LEADER} ${event.key}` : event.key) : undefined;
    leaderAt = chord === LEADER ? event.timeStamp : Number.NEGATIVE_INFINITY;
    chords.set(event, chord);
  }
  return chords.get(event);
}

/** Binds keys such as "j" or "g p" while the component is there. `Help` lists them. */
export function useShortcuts(actions: Record<string, (() => void) | undefined>) {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const action = actions[chordOf(event) ?? ""];
    if (!action) return;
    event.preventDefault();
    action();
  });
  useEffect(() => {
    const listening = new AbortController();
    document.addEventListener("keydown", (event) => onKey(event), listening);
    return () => listening.abort();
  }, []);
}

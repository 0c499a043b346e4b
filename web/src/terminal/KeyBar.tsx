import type { MouseEvent } from "react";
import type { BarKey } from "./keys";
import type { TerminalSession } from "./session";

type Key = [key: BarKey, face: string, name: string];

const BEFORE_CTRL: Key[] = [
  ["escape", "Esc", "Esc"],
  ["tab", "Tab", "Tab"],
  ["backTab", "⇧Tab", "Shift-Tab"],
];
const AFTER_CTRL: Key[] = [
  ["left", "←", "Left"],
  ["down", "↓", "Down"],
  ["up", "↑", "Up"],
  ["right", "→", "Right"],
  ["enter", "↵", "Enter"],
];

/** A press must neither raise the phone's keyboard nor put it away. */
const keepFocus = (event: MouseEvent) => event.preventDefault();

/** The keys that a phone's keyboard lacks. Ctrl holds for the next key. */
export function KeyBar({ session, ctrl }: { session: TerminalSession | undefined; ctrl: boolean }) {
  const button = ([key, face, name]: Key) => (
    <button key={key} type="button" aria-label={name} onMouseDown={keepFocus} onClick={() => session?.press(key)}>
      {face}
    </button>
  );
  return (
    <fieldset className="key-bar" aria-label="Keys">
      {BEFORE_CTRL.map(button)}
      <button type="button" aria-pressed={ctrl} onMouseDown={keepFocus} onClick={() => session?.toggleCtrl()}>
        Ctrl
      </button>
      {AFTER_CTRL.map(button)}
    </fieldset>
  );
}

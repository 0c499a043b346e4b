const ESC = "\x1b";
const ARROWS = { left: "D", down: "B", up: "A", right: "C" };
const PLAIN = { escape: ESC, tab: "\t", backTab: `${ESC}[Z`, enter: "\r" };

export type BarKey = keyof typeof ARROWS | keyof typeof PLAIN;

/** What a real keyboard sends for a key of the bar. */
export function sequenceOf(key: BarKey, { ctrl, applicationCursor }: { ctrl: boolean; applicationCursor: boolean }) {
  if (key in PLAIN) return PLAIN[key as keyof typeof PLAIN];
  const letter = ARROWS[key as keyof typeof ARROWS];
  return ESC + (ctrl ? "[1;5" : applicationCursor ? "O" : "[") + letter;
}

/** What Ctrl makes of typed text. It changes only a single character that has a control code. */
export const withCtrl = (text: string) =>
  /^[ @-_a-z]$/.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;

const CSI = "\x1b[";
/** In a mouse report, this button code is movement with no button held. */
const HOVER = 35;
const MODIFIER_BITS = 4 | 8 | 16;
/** The oldest mouse encoding adds this to each number, to make it printable. */
const X10_OFFSET = 32;

/** `typing` is keys and pastes, `pointing` is clicks and the wheel, `presence` is focus and hovering. */
export type InputKind = "typing" | "pointing" | "presence";

export function classifyInput(data: string): InputKind {
  if (!data.startsWith(CSI)) return "typing";
  const body = data.slice(CSI.length);
  if (body === "I" || body === "O") return "presence";
  const button = /^M...$/s.test(body) ? body.charCodeAt(1) - X10_OFFSET : /^<(\d+);\d+;\d+[Mm]$/.exec(body)?.[1];
  if (button === undefined) return "typing";
  return (Number(button) & ~MODIFIER_BITS) === HOVER ? "presence" : "pointing";
}

/** Copied text could close the paste bracket and then run as keys, so it loses its control characters. */
export const harmlessPaste = (text: string) => text.replace(/(?![\t\r\n])\p{Cc}/gu, "");

export type Shortcut = "copy" | "paste" | "search" | "leave";

const LETTERS = new Map<string, Shortcut>([
  ["c", "copy"],
  ["v", "paste"],
  ["f", "search"],
]);

type Keys = Pick<KeyboardEvent, "key" | "ctrlKey" | "shiftKey" | "metaKey" | "altKey">;

/** Plain Ctrl-C, Ctrl-V and Ctrl-F always belong to the program. */
export function shortcutOf({ key, ctrlKey, shiftKey, metaKey, altKey }: Keys): Shortcut | undefined {
  if (altKey) return undefined;
  if (ctrlKey && key === "F6") return "leave";
  return metaKey || (ctrlKey && shiftKey) ? LETTERS.get(key.toLowerCase()) : undefined;
}

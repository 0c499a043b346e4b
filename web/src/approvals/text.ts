/**
 * Characters that draw nothing, pass for a space or change the order of what follows, so that a
 * command could read as something else. A plain space, tab or line feed is not among them.
 */
const HIDDEN = /(?![ \t\n])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** A preview fits on a phone together with the buttons. */
const PREVIEW_LINES = 12;
const PREVIEW_LENGTH = 800;
/** Laid out at once even on a phone, and even if each character needs a marker. */
const PART_LENGTH = 10_000;

export const hasHidden = (text: string) => text.search(HIDDEN) >= 0;

export interface Piece {
  /** Where it starts in the text. */
  at: number;
  /** For a hidden character, its name such as "U+202E". */
  text: string;
  hidden: boolean;
}

export function reveal(text: string): Piece[] {
  const pieces: Piece[] = [];
  let at = 0;
  for (const { 0: character, index } of text.matchAll(HIDDEN)) {
    if (index > at) pieces.push({ at, text: text.slice(at, index), hidden: false });
    const code = (character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0");
    pieces.push({ at: index, text: `U+${code}`, hidden: true });
    at = index + character.length;
  }
  if (at < text.length) pieces.push({ at, text: text.slice(at), hidden: false });
  return pieces;
}

/** Moves a cut that would fall inside a surrogate pair to just after it. */
const cutAt = (text: string, index: number) => ((text.codePointAt(index - 1) ?? 0) > 0xffff ? index + 1 : index);

export function preview(text: string): string {
  const start = text.slice(0, cutAt(text, PREVIEW_LENGTH)).split("\n", PREVIEW_LINES).join("\n");
  // A final line feed is not worth a button.
  return text.length === start.length + 1 && text.endsWith("\n") ? text : start;
}

export const partCount = (text: string) => Math.ceil(text.length / PART_LENGTH);

export const partStart = (text: string, index: number) => cutAt(text, index * PART_LENGTH);

export const part = (text: string, index: number) => text.slice(partStart(text, index), partStart(text, index + 1));

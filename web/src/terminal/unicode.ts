import type { IUnicodeHandling } from "@xterm/xterm";
import { UNICODE_VERSION, WIDTH_RUNS } from "./widths.gen";

/** xterm.js packs what it knows of a character into a number: whether it joins the one before, then its width. */
const JOINS = 0b001;
const WIDTH_BITS = 0b110;

function wcwidth(codePoint: number): 0 | 1 | 2 {
  if (codePoint >= 0x20 && codePoint < 0x7f) return 1;
  let [low, high] = [0, WIDTH_RUNS.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if ((WIDTH_RUNS[middle]?.[0] ?? 0) <= codePoint) low = middle;
    else high = middle;
  }
  return WIDTH_RUNS[low]?.[1] ?? 1;
}

/** A character of no width joins the cell before the cursor even after an escape sequence, as it does in the runner. */
function charProperties(codePoint: number, preceding: number): number {
  const width = wcwidth(codePoint);
  return width === 0 ? (preceding & WIDTH_BITS) | JOINS : width << 1;
}

/** Makes a terminal give each character as many cells as the runner's emulator does. Needs `allowProposedApi`. */
export function useServerWidths(terminal: { unicode: IUnicodeHandling }): void {
  terminal.unicode.register({ version: UNICODE_VERSION, wcwidth, charProperties });
  terminal.unicode.activeVersion = UNICODE_VERSION;
}

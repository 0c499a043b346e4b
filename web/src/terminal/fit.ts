import type { Terminal } from "@xterm/xterm";
import type { Size } from "./link";

export const FONT_SIZE = 13;
/** Smaller text is not readable, so past this the viewer pans. */
const SMALLEST_FONT_SIZE = 9;
const FONT_STEP = 0.5;
/** xterm.js draws its scroll bar over this much of the right edge. */
const SCROLLBAR_PX = 14;
/** A pane that is squeezed for a moment must not make the program reflow to nothing. */
const SMALLEST: Size = { cols: 20, rows: 5 };

export const screenOf = (terminal: Terminal) => terminal.element?.querySelector(".xterm-screen") as HTMLElement;

export const rowHeight = (terminal: Terminal) => screenOf(terminal).offsetHeight / terminal.rows;

/**
 * Shrinks the font until the program's screen fits in `pane`, and returns the size that would fill
 * the pane at the normal font. The font changes, not a CSS scale, which would misplace the mouse.
 */
export function fitToPane(terminal: Terminal, pane: HTMLElement, height = pane.offsetHeight): Size {
  const screen = screenOf(terminal);
  const width = pane.offsetWidth - SCROLLBAR_PX;
  const room = () => Math.min(width / screen.offsetWidth, height / screen.offsetHeight);

  terminal.options.fontSize = FONT_SIZE;
  const own = {
    cols: Math.max(SMALLEST.cols, Math.floor(((width - 1) / screen.offsetWidth) * terminal.cols)),
    rows: Math.max(SMALLEST.rows, Math.floor((height - 1) / rowHeight(terminal))),
  };
  // Cells are whole pixels, so the proportional size is only a first guess.
  let fontSize = Math.ceil((FONT_SIZE * room()) / FONT_STEP) * FONT_STEP;
  for (; room() < 1 && terminal.options.fontSize > SMALLEST_FONT_SIZE; fontSize -= FONT_STEP) {
    terminal.options.fontSize = Math.max(SMALLEST_FONT_SIZE, fontSize);
  }

  showCursor(terminal, pane);
  return own;
}

/** Pans a screen that is taller than its pane to the rows around the cursor. */
export function showCursor(terminal: Terminal, pane: HTMLElement) {
  pane.scrollTop = (terminal.buffer.active.cursorY + SMALLEST.rows) * rowHeight(terminal) - pane.clientHeight;
}

import type { Terminal } from "@xterm/xterm";
import { screenOf } from "./fit";

/** A place in the whole buffer, counted in cells from its start. */
function placeAt(terminal: Terminal, { clientX, clientY }: PointerEvent): number {
  const { left, top, width, height } = screenOf(terminal).getBoundingClientRect();
  const cell = (share: number, cells: number) => Math.min(Math.max(Math.floor(share * cells), 0), cells - 1);
  const row = terminal.buffer.active.viewportY + cell((clientY - top) / height, terminal.rows);
  return row * terminal.cols + cell((clientX - left) / width, terminal.cols);
}

/** Selects the word under a finger, across wrapped rows. The result extends the selection to where the finger goes. */
export function selectFrom(terminal: Terminal, start: PointerEvent): (event: PointerEvent) => void {
  const { cols, buffer } = terminal;
  const lineOf = (place: number) => buffer.active.getLine(Math.floor(place / cols));
  const isFilled = (place: number) => {
    const cell = lineOf(place)?.getCell(place % cols);
    // The second half of a wide character has no text of its own.
    return cell !== undefined && (cell.getWidth() === 0 || cell.getChars().trim() !== "");
  };
  const joinsPrevious = (place: number) =>
    place > 0 && isFilled(place) && isFilled(place - 1) && (place % cols > 0 || lineOf(place)?.isWrapped);

  let first = placeAt(terminal, start);
  let last = first;
  while (joinsPrevious(first)) first--;
  while (joinsPrevious(last + 1)) last++;

  const extend = (event: PointerEvent) => {
    const place = placeAt(terminal, event);
    const from = Math.min(first, place);
    terminal.select(from % cols, Math.floor(from / cols), Math.max(last, place) - from + 1);
  };
  extend(start);
  return extend;
}

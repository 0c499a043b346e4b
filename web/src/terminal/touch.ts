import type { Terminal } from "@xterm/xterm";
import { rowHeight } from "./fit";

/** xterm.js 6.0 does not scroll by touch. Sideways panning and pinching stay with the browser. */
export function scrollByTouch(terminal: Terminal, pane: HTMLElement, signal: AbortSignal) {
  let lastY = 0;
  let unspentPx = 0;

  const begin = ({ clientY }: PointerEvent) => {
    lastY = clientY;
    unspentPx = 0;
  };
  const drag = (event: PointerEvent) => {
    if (event.pointerType !== "touch" || !event.isPrimary) return;
    // A screen that is taller than the pane is panned to its edge first.
    const wanted = pane.scrollTop + lastY - event.clientY;
    pane.scrollTop = wanted;
    unspentPx += wanted - pane.scrollTop;
    lastY = event.clientY;

    const lines = Math.trunc(unspentPx / rowHeight(terminal));
    unspentPx -= lines * rowHeight(terminal);
    scroll(terminal, lines, event);
  };
  pane.addEventListener("pointerdown", begin, { signal });
  pane.addEventListener("pointermove", drag, { signal });
}

function scroll(terminal: Terminal, lines: number, { clientX, clientY }: PointerEvent) {
  if (terminal.buffer.active.type === "normal" && terminal.modes.mouseTrackingMode === "none") {
    terminal.scrollLines(lines);
    return;
  }
  // A full-screen program scrolls itself, and xterm.js knows how it wants to hear of the wheel.
  const notch = { clientX, clientY, deltaY: Math.sign(lines), deltaMode: WheelEvent.DOM_DELTA_LINE, cancelable: true };
  for (let line = 0; line < Math.abs(lines); line++) terminal.element?.dispatchEvent(new WheelEvent("wheel", notch));
}

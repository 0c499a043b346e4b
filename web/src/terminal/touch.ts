import type { Terminal } from "@xterm/xterm";
import { rowHeight } from "./fit";
import { selectFrom } from "./selection";

/** A finger that rests this long selects. */
const LONG_PRESS_MS = 450;
/** A resting finger still wanders this far. */
const SLOP_PX = 10;

/** xterm.js 6.0 neither scrolls nor selects by touch. Sideways panning and pinching stay with the browser. */
export function followTouch(terminal: Terminal, pane: HTMLElement, onSelection: () => void, signal: AbortSignal) {
  let lastY = 0;
  let unspentPx = 0;
  let press: PointerEvent | undefined;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let extend: ReturnType<typeof selectFrom> | undefined;

  const begin = (event: PointerEvent) => {
    [lastY, unspentPx, press, extend] = [event.clientY, 0, event, undefined];
    clearTimeout(timer);
    if (event.pointerType !== "touch" || !event.isPrimary) return;
    timer = setTimeout(() => {
      extend = selectFrom(terminal, event);
    }, LONG_PRESS_MS);
  };
  const end = () => {
    clearTimeout(timer);
    if (extend) onSelection();
  };
  const drag = (event: PointerEvent) => {
    if (event.pointerType !== "touch" || !event.isPrimary) return;
    if (extend) return extend(event);
    if (press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > SLOP_PX)
      clearTimeout(timer);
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
  pane.addEventListener("pointerup", end, { signal });
  pane.addEventListener("pointercancel", end, { signal });
  signal.addEventListener("abort", () => clearTimeout(timer));

  // While a finger selects, the browser must not pan, open its menu, or make a click that clears the selection.
  const keepFromBrowser = (event: Event) => {
    if (!extend && !(event.type === "contextmenu" && press?.pointerType === "touch")) return;
    if (event.cancelable) event.preventDefault();
    event.stopPropagation();
  };
  for (const type of ["touchmove", "touchend", "contextmenu", "mousedown"]) {
    pane.addEventListener(type, keepFromBrowser, { capture: true, passive: false, signal });
  }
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

import { type MouseEvent, useEffect, useLayoutEffect, useRef, useState } from "react";
import { topOf } from "../lib/layout";

/** Longer than a double tap or a reaction, shorter than reading a command. */
const ARMING_MS = 700;
/** A page takes a while to open, which has already outlasted a double tap on its link. */
const OPENING_MS = 250;

/**
 * Keeps a card's form dead for a moment after it appears or moves, so that a press meant for what
 * was there before decides nothing. Spread `guard` on the form.
 */
export function useArming(opensPage = false) {
  const [undisturbedOpening] = useState(opensPage);
  const [earlyPresses, setEarlyPresses] = useState(0);
  const firstTop = useRef<number>(undefined);
  const ref = useRef<HTMLFormElement>(null);
  const pressedEarly = useRef(false);
  const [top, setTop] = useState<number>();
  const [armedTop, setArmedTop] = useState<number | null>(null);

  // It moves when other cards come and go, which renders it again, and when text above it is folded.
  useLayoutEffect(() => setTop(topOf(ref.current)));
  useEffect(() => {
    const observer = new ResizeObserver(() => setTop(topOf(ref.current)));
    const card = ref.current?.parentElement;
    for (const around of [card, card?.parentElement]) if (around) observer.observe(around);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    setArmedTop(null);
    firstTop.current ??= top;
    const isOpening = undisturbedOpening && top === firstTop.current && earlyPresses === 0;
    const timer = setTimeout(() => setArmedTop(top ?? null), isOpening ? OPENING_MS : ARMING_MS);
    return () => clearTimeout(timer);
  }, [top, earlyPresses, undisturbedOpening]);

  const armed = armedTop === top;
  // A finger that came down early does not count by lifting late. A key press has no `detail`.
  const swallowEarlyPress = (event: MouseEvent) => {
    if (!pressedEarly.current || event.detail === 0) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const guard = {
    ref,
    onPointerDownCapture() {
      pressedEarly.current = !armed;
      // Someone who keeps tapping at what was here before must stop before a tap counts.
      if (!armed) setEarlyPresses(earlyPresses + 1);
    },
    onMouseDownCapture: swallowEarlyPress,
    onClickCapture: swallowEarlyPress,
  };
  return { armed, guard };
}

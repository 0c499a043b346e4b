import { type MouseEvent, useEffect, useLayoutEffect, useRef, useState } from "react";

/** Longer than a double tap or a reaction, shorter than reading a command. */
const ARMING_MS = 700;

/**
 * Keeps a card's form dead for a moment after it appears or moves, so that a press meant for what
 * was there before decides nothing. Spread `guard` on the form.
 */
export function useArming() {
  const ref = useRef<HTMLFormElement>(null);
  const pressedEarly = useRef(false);
  const [top, setTop] = useState<number>();
  const [armedTop, setArmedTop] = useState<number | null>(null);

  // It moves when other cards come and go, which renders it again, and when text above it is folded.
  useLayoutEffect(() => setTop(ref.current?.offsetTop));
  useEffect(() => {
    const observer = new ResizeObserver(() => setTop(ref.current?.offsetTop));
    const card = ref.current?.parentElement;
    for (const around of [card, card?.parentElement]) if (around) observer.observe(around);
    return () => observer.disconnect();
  }, []);
  useEffect(() => {
    setArmedTop(null);
    const timer = setTimeout(() => setArmedTop(top ?? null), ARMING_MS);
    return () => clearTimeout(timer);
  }, [top]);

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
    },
    onMouseDownCapture: swallowEarlyPress,
    onClickCapture: swallowEarlyPress,
  };
  return { armed, guard };
}

import { type MouseEvent, useEffect, useRef, useState } from "react";

/** Longer than a double tap or a reaction, shorter than reading a command. */
const ARMING_MS = 700;

/**
 * Keeps buttons dead for a moment after they appear or `place` changes, so that a press meant for
 * what was there before decides nothing. Spread `guard` on an element around them.
 */
export function useArming(place: string) {
  const [armedAt, setArmedAt] = useState<string>();
  const pressedEarly = useRef(false);
  useEffect(() => {
    const timer = setTimeout(() => setArmedAt(place), ARMING_MS);
    return () => {
      clearTimeout(timer);
      setArmedAt(undefined);
    };
  }, [place]);

  const armed = armedAt === place;
  const guard = {
    onPointerDownCapture() {
      pressedEarly.current = !armed;
    },
    // A finger that came down early does not count by lifting late. A key press has no `detail`.
    onClickCapture(event: MouseEvent) {
      if (pressedEarly.current && event.detail > 0) {
        event.preventDefault();
        event.stopPropagation();
      }
    },
  };
  return { armed, guard };
}

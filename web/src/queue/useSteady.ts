import { useEffect, useEffectEvent, useState } from "react";

/** Covers the click that follows a lifted finger. */
const AFTER_PRESS_MS = 150;
/** A press whose end the page never hears of must not freeze it. */
const LONGEST_PRESS_MS = 3_000;

/** The value, but held still during a press, so that nothing slides under a finger. */
export function useSteady<Value>(value: Value): Value {
  const [held, hold] = useState<{ value: Value }>();
  const press = useEffectEvent(() => hold({ value: held ? held.value : value }));
  useEffect(() => {
    const listening = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    const releaseIn = (ms: number) => {
      clearTimeout(timer);
      timer = setTimeout(() => hold(undefined), ms);
    };
    const onPress = () => {
      press();
      releaseIn(LONGEST_PRESS_MS);
    };
    document.addEventListener("pointerdown", onPress, listening);
    for (const end of ["pointerup", "pointercancel"]) {
      document.addEventListener(end, () => releaseIn(AFTER_PRESS_MS), listening);
    }
    return () => {
      listening.abort();
      clearTimeout(timer);
    };
  }, []);
  return held ? held.value : value;
}

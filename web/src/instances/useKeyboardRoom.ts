import { useEffect } from "react";

/** Less than this is a browser's own bar coming and going. */
const SMALLEST_KEYBOARD_PX = 120;

/** A phone's keyboard covers the page and does not shrink it. This tells the styles what is left in view. */
export function useKeyboardRoom() {
  useEffect(() => {
    const [view, root] = [window.visualViewport, document.documentElement];
    if (!view) return;
    const follow = () => {
      root.toggleAttribute(
        "data-keyboard",
        view.scale < 1.01 && root.clientHeight - view.height > SMALLEST_KEYBOARD_PX,
      );
      root.style.setProperty("--view-top", `${view.offsetTop}px`);
      root.style.setProperty("--view-height", `${view.height}px`);
    };
    const listening = new AbortController();
    for (const change of ["resize", "scroll"]) view.addEventListener(change, follow, listening);
    return () => {
      listening.abort();
      root.removeAttribute("data-keyboard");
    };
  }, []);
}

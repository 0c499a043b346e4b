import { useEffect, useLayoutEffect, useRef, useState } from "react";
import { topOf } from "../lib/layout";

/** This close to the end, the view follows new entries. */
const FOLLOW_WITHIN_PX = 48;

/**
 * Keeps a scrolled list at its end while the reader is there, and on the same entry while entries come and go above it.
 * `first` names the first entry. Not every browser anchors a scroll by itself.
 */
export function useFollowing(first: number | undefined) {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [following, setFollowing] = useState(true);
  const place = useRef({ following, scrollTop: 0, entry: null as HTMLElement | null, entryTop: 0 });

  const onScroll = () => {
    const [view, was] = [scroller.current, place.current];
    if (!view) return;
    const atEnd = view.scrollHeight - view.clientHeight - view.scrollTop < FOLLOW_WITHIN_PX;
    // Only the reader scrolls up. Growth may leave the view short of the end for a moment.
    const following = atEnd || (was.following && view.scrollTop >= was.scrollTop);
    const entry = view.querySelector(".entries")?.lastElementChild?.lastElementChild as HTMLElement | null;
    place.current = { following, scrollTop: view.scrollTop, entry, entryTop: topOf(entry) };
    setFollowing(following);
  };
  const toEnd = () => scroller.current?.scrollTo(0, scroller.current.scrollHeight);

  // biome-ignore lint/correctness/useExhaustiveDependencies: a new first entry is the cue.
  useLayoutEffect(() => {
    const { following, entry, entryTop } = place.current;
    if (following) toEnd();
    else if (entry?.isConnected) {
      scroller.current?.scrollBy(0, topOf(entry) - entryTop);
      place.current.entryTop = topOf(entry);
    }
  }, [first]);
  useEffect(() => {
    const view = scroller.current as HTMLElement;
    const observer = new ResizeObserver(() => {
      if (place.current.following) view.scrollTo(0, view.scrollHeight);
      else place.current.entryTop = topOf(place.current.entry);
    });
    for (const box of [view, content.current as HTMLElement]) observer.observe(box);
    // Whoever unfolds a tool call wants to read it from its start.
    const stay = ({ target }: Event) => {
      if (target instanceof Element && target.closest("details:not([open]) > summary")) place.current.following = false;
    };
    view.addEventListener("click", stay);
    return () => {
      observer.disconnect();
      view.removeEventListener("click", stay);
    };
  }, []);
  return { scroller, content, following, toEnd, onScroll };
}

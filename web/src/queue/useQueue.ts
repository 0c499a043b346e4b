import type { LiveState } from "../live/state";
import { useLive } from "../live/store";
import { type Item, needsAnswer, queueOf } from "./order";

const sorted = new WeakMap<LiveState, { items: Item[]; waiting: number }>();

/** The title, the navigation and the home page all ask, so each state is sorted once. */
function queueIn(state: LiveState | undefined) {
  if (state && !sorted.has(state)) {
    const items = queueOf(state.instances, state.pending);
    sorted.set(state, { items, waiting: items.filter(needsAnswer).length });
  }
  return state && sorted.get(state);
}

/** Undefined until the first snapshot. */
export const useQueue = () => useLive((state) => queueIn(state)?.items);

/** How many approvals and questions wait for this person. Undefined until the first snapshot. */
export const useWaiting = () => useLive((state) => queueIn(state)?.waiting);

import type { LiveState } from "../live/state";
import { useLive } from "../live/store";
import { type Item, needsAnswer, queueOf } from "./order";

const sorted = new WeakMap<LiveState, Item[]>();

/** The title, the navigation and the home page all ask, so each state is sorted once. */
function queueIn(state: LiveState | undefined) {
  if (state && !sorted.has(state)) sorted.set(state, queueOf(state.instances, state.pending));
  return state && sorted.get(state);
}

/** Undefined until the first snapshot. */
export const useQueue = () => useLive(queueIn);

/** How many approvals and questions wait for this person. Undefined until the first snapshot. */
export const useWaiting = () => useLive((state) => queueIn(state)?.filter(needsAnswer).length);

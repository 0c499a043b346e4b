import { useSyncExternalStore } from "react";
import { queryClient } from "../api/cache";
import { checkLogin } from "../api/client";
import { LastingSocket, type LinkState } from "../api/socket";
import type { EventBody, Saying, ServerEvent } from "../api/types";
import { socketUrl } from "../api/urls";
import { syncClock } from "../lib/clock";
import { onResume } from "../lib/resume";
import { applyEvent, type LiveState } from "./state";

/** This many events are drawn as they come. A longer stream is drawn once in `REDRAW_MS`. */
const BURST = 20;
const REDRAW_MS = 100;

let state: LiveState | undefined;
let link: LinkState = "connecting";
const listeners = new Set<() => void>();
const hearers = new Set<(saying: Saying) => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function notify() {
  for (const listener of listeners) listener();
}

let redrawsLeft = BURST;
let isBehind = false;

function notifySoon() {
  isBehind = redrawsLeft === 0;
  if (isBehind) return;
  if (redrawsLeft-- === BURST) setTimeout(earnRedraw, REDRAW_MS);
  notify();
}

function earnRedraw() {
  if (++redrawsLeft < BURST) setTimeout(earnRedraw, REDRAW_MS);
  if (isBehind) notifySoon();
}

export const requestKey = (id: string) => ["request", id];
export const instanceKey = (id: string) => ["instance", id];

/** Applies an event that the answer to a call has proved. */
export function publish(event: EventBody) {
  apply(event);
  notify();
}

function apply(event: EventBody) {
  if (event.type === "snapshot") {
    // Before the first snapshot nothing was missed, but a call may have failed in the outage that held it up.
    const isFirst = state === undefined;
    void queryClient.invalidateQueries({ predicate: (query) => !isFirst || query.state.status === "error" });
  }
  if (event.type === "instance.deleted") void queryClient.resetQueries({ queryKey: instanceKey(event.data.id) });
  if (event.type === "permission.settled" && queryClient.getQueryState(requestKey(event.data.id))) {
    // A fetch that is still on its way may say "pending".
    void queryClient.cancelQueries({ queryKey: requestKey(event.data.id) }, { revert: false, silent: true });
    queryClient.setQueryData(requestKey(event.data.id), event.data);
  }
  if (event.type === "instance.said") for (const hear of hearers) hear(event.data);
  state = applyEvent(state, event);
}

/** Follows `/api/events` until the returned function is called, which also forgets all that it held. */
export function followEvents(): () => void {
  const socket = new LastingSocket({
    url: () => socketUrl("/api/events"),
    onLost: checkLogin,
    onState(next) {
      link = next;
      notify();
    },
    onMessage(data) {
      const event: ServerEvent = JSON.parse(data as string);
      if (event.type === "snapshot" || event.type === "heartbeat") syncClock(event.at);
      apply(event);
      // A hidden tab's timers are slow, and its title must not be.
      if (document.hidden) notify();
      else notifySoon();
    },
  });
  const following = new AbortController();
  // A new connection begins with a snapshot, which is quicker than finding out that the old one is dead.
  onResume(() => socket.renew(), following.signal);
  socket.start();
  return () => {
    following.abort();
    socket.stop();
    state = undefined;
  };
}

export function onSaying(hear: (saying: Saying) => void, signal: AbortSignal) {
  hearers.add(hear);
  signal.addEventListener("abort", () => hearers.delete(hear));
}

export const currentState = () => state;

/** A part of the state, which is undefined until the first snapshot. `select` must not make a new object. */
export const useLive = <Part>(select: (state: LiveState | undefined) => Part) =>
  useSyncExternalStore(subscribe, () => select(state));

/** Undefined until the first snapshot. */
export const useInstances = () => useLive((state) => state?.instances);

/** Undefined until the first snapshot. */
export const useProjects = () => useLive((state) => state?.projects);

const NONE: LiveState["pending"] = [];
export const usePending = () => useLive((state) => state?.pending ?? NONE);

export const useEventLink = () => useSyncExternalStore(subscribe, () => link);

import { useEffect } from "react";
import { api } from "../api/client";
import { closeNotifications } from "./registration";

/** The server forgets after 45 seconds. */
const REPEAT_MS = 20_000;
/** Someone who has touched nothing for this long may have left their desk with the page open. */
const IDLE_MS = 60_000;
/** The server takes no more. */
const MOST_INSTANCES = 16;
const SIGNS_OF_LIFE = ["pointerdown", "pointermove", "keydown", "wheel", "focus"];
const CHANGES_OF_VIEW = ["visibilitychange", "blur", "pagehide"];

const tab = `${Math.random()}`;
const shown: string[] = [];
let activeAt = 0;
let told = "";
let latestCall: Promise<unknown> = Promise.resolve();
let watching: AbortController | undefined;

/** While the instance is in front of a person who is there, none of their devices buzzes for it. */
export function useLooking(instanceId: string) {
  useEffect(() => {
    shown.push(instanceId);
    watching ??= watch();
    activeAt = Date.now();
    tell();
    return () => {
      shown.splice(shown.indexOf(instanceId), 1);
      tell();
      if (shown.length > 0) return;
      watching?.abort();
      watching = undefined;
    };
  }, [instanceId]);
}

function watch(): AbortController {
  const watcher = new AbortController();
  const options = { signal: watcher.signal, capture: true, passive: true };
  const noteLife = () => {
    activeAt = Date.now();
    if (!told) tell();
  };
  for (const sign of SIGNS_OF_LIFE) addEventListener(sign, noteLife, options);
  for (const change of CHANGES_OF_VIEW)
    addEventListener(change, () => tell({ leaving: change === "pagehide" }), options);
  const timer = setInterval(() => tell({ again: true }), REPEAT_MS);
  watcher.signal.addEventListener("abort", () => clearInterval(timer));
  return watcher;
}

function tell({ again = false, leaving = false } = {}) {
  const isThere = !leaving && !document.hidden && document.hasFocus() && Date.now() - activeAt < IDLE_MS;
  const ids = isThere ? [...new Set(shown)].slice(0, MOST_INSTANCES) : [];
  if (ids.join() === told && !(again && told)) return;
  told = ids.join();
  const send = () =>
    api.PUT("/api/me/looking", { body: { tab, instance_ids: ids }, keepalive: true }).catch(() => {
      // It lapses by itself, and the worst outcome is a needless buzz.
    });
  // In order, unless the page is about to go.
  latestCall = leaving ? send() : latestCall.then(send);
  void closeNotifications(({ tag }) => ids.some((id) => tag === `/instances/${id}`));
}

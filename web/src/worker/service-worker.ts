/// <reference lib="webworker" />
// Shows push messages, carries out their buttons, and stands in for a page that cannot be loaded.

import { withRefresh } from "../api/refresh";
import type { components } from "../api/schema.gen";
import type { Problem } from "../api/types";
import { subscriptionBody } from "../notifications/body";
import { pageOrOffline } from "./offline";

declare const self: ServiceWorkerGlobalScope;

type PushMessage = components["schemas"]["PushMessage"];

/** An "Allow" that cannot be sent in this time is given up, so that it never arrives long after the tap. */
const DECISION_MS = 15_000;
const ACTIONS = [
  { action: "allow", title: "Allow" },
  { action: "deny", title: "Deny" },
];
/** Browsers end a subscription whose messages show nothing. */
const UNREADABLE: PushMessage = { title: "AgentWire", body: "There is news.", path: "/", decidable: null };

/** The scope is the portal's sub-path. */
const address = (path: string) => self.registration.scope + path.replace(/^\//, "");

/** The login's cookies go with it. The short-lived one has usually expired by the time a phone is picked up. */
const send = withRefresh(
  (request) => fetch(request, { signal: AbortSignal.timeout(DECISION_MS) }),
  address("/api/auth/refresh"),
  () => {},
);

const call = (method: string, path: string, body: unknown) =>
  send(
    new Request(address(path), { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) }),
  );

self.addEventListener("install", (event: ExtendableEvent & { addRoutes?(rule: object): Promise<void> }) => {
  event.addRoutes?.({ condition: { not: { requestMode: "navigate" } }, source: "network" }).catch(() => {
    // Where the browser knows no such rule, each call of a page passes through here.
  });
  void self.skipWaiting();
});

self.addEventListener("fetch", (event) => {
  const { mode, method, url } = event.request;
  if (mode === "navigate" && method === "GET" && !url.startsWith(address("/api/"))) {
    event.respondWith(pageOrOffline(event.request));
  }
});

self.addEventListener("push", (event) => event.waitUntil(show(read(event.data)).then(updateBadge)));

self.addEventListener("notificationclick", (event) => {
  const message: PushMessage = event.notification.data;
  event.notification.close();
  const decides = message.decidable && ACTIONS.some(({ action }) => action === event.action);
  event.waitUntil((decides ? decide(message, event.action) : open(message.path)).then(updateBadge));
});

self.addEventListener("pushsubscriptionchange", (event) => event.waitUntil(renew(event)));

function read(data: PushMessageData | null): PushMessage {
  try {
    return { ...UNREADABLE, ...data?.json() };
  } catch {
    return UNREADABLE;
  }
}

function show(message: PushMessage) {
  const options = {
    body: message.body,
    // News of one instance replaces the news before it.
    tag: /^\/(approvals|instances)\//.test(message.path) ? message.path : `${message.path} ${message.title}`,
    renotify: true,
    requireInteraction: message.path.startsWith("/approvals/"),
    icon: address("/icons/app-192.png"),
    badge: address("/icons/badge-96.png"),
    actions: message.decidable ? ACTIONS : [],
    data: { ...message, shownAt: Date.now() },
  };
  return self.registration.showNotification(message.title, options);
}

/** Says so unless the decision stands as it was made. */
async function decide(message: PushMessage, decision: string) {
  const answer = await call("POST", `/api/permissions/${message.decidable}/decision`, { decision }).catch(() => null);
  if (answer?.ok) return;
  const problem: Problem | undefined = await answer?.json().catch(() => undefined);
  const [title, body] =
    answer?.status === 401
      ? ["Sign in to decide", "Nothing was decided. Tap to sign in and open the request."]
      : problem
        ? [problem.code === "already_settled" ? "Already settled" : "Not decided", problem.detail]
        : ["The server can’t be reached", "Your decision may not have arrived. Tap to open the request."];
  await show({ ...message, title, body, decidable: null });
}

/** A window that shows something else may hold a half-written prompt, so it is left alone where there can be another. */
async function open(path: string) {
  const url = address(path);
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const showing = windows.find((window) => window.url === url);
  if (showing) return showing.focus();
  const opened = await self.clients.openWindow(url);
  // An installed app that has a single window may only be brought to the front.
  if (opened && opened.url !== url && windows.some(({ id }) => id === opened.id)) await opened.navigate(url);
}

/** An open portal knows the true count, and sets it itself. */
async function updateBadge() {
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  if (windows.some((window) => window.visibilityState === "visible")) return;
  const shown = await self.registration.getNotifications();
  await self.navigator.setAppBadge?.(shown.length).catch(() => {
    // Only an installed app has a badge.
  });
}

async function renew({ newSubscription, oldSubscription }: PushSubscriptionChangeEvent) {
  const options = oldSubscription?.options;
  const subscription = newSubscription ?? (options && (await self.registration.pushManager.subscribe(options)));
  if (subscription) await call("PUT", "/api/me/push", subscriptionBody(subscription));
}

import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { components } from "../api/schema.gen";
import { reload } from "../api/useChange";
import { subscriptionBody } from "./body";
import { registration } from "./registration";
import { STORAGE_KEY } from "./useDevice";

export type Notifications = components["schemas"]["Notifications"];

export const NOTIFICATIONS = "notifications";

export const fetchNotifications = () => unwrap(api.GET("/api/me/notifications"));

/** What this browser last told the server, and for whom. */
interface Registered {
  userId: string;
  loginId: string;
  endpoint: string;
}

const fromBase64Url = (text: string) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (character) => character.charCodeAt(0));

const madeWith = ({ options }: PushSubscription, key: string) =>
  `${new Uint8Array(options.applicationServerKey ?? new ArrayBuffer())}` === `${fromBase64Url(key)}`;

/** Must be called in a tap, or Safari and Firefox do not put the question. */
export async function turnOn(userId: string, notifications: Notifications) {
  if ((await Notification.requestPermission()) !== "granted") {
    throw new Error("The browser was not allowed to show notifications.");
  }
  // One that is left from before may be the very one that its service has ended.
  await turnOff();
  await subscribe(userId, notifications);
}

export async function turnOff() {
  localStorage.removeItem(STORAGE_KEY);
  await (await (await registration()).pushManager.getSubscription())?.unsubscribe();
}

async function subscribe(userId: string, { vapid_public_key, login_id }: Notifications) {
  const options = { userVisibleOnly: true, applicationServerKey: fromBase64Url(vapid_public_key) };
  const subscription = await (await registration()).pushManager.subscribe(options).catch((cause: Error) => {
    const usual = "Private windows have none, and some browsers need it switched on in their settings.";
    throw new Error(`The browser could not reach its push service. ${usual} It said: ${cause.message}`, { cause });
  });
  await unwrap(api.PUT("/api/me/push", { body: subscriptionBody(subscription) }));
  const registered: Registered = { userId, loginId: login_id, endpoint: subscription.endpoint };
  localStorage.setItem(STORAGE_KEY, JSON.stringify(registered));
}

/** A subscription ends with its login, and browsers replace theirs. Whoever turned it on gets it back unasked. */
export async function keepSubscribed(userId: string) {
  const last: Registered = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "{}");
  if (last.userId !== userId) return turnOff();
  if (Notification.permission !== "granted") return;
  const notifications = await fetchNotifications();
  const current = await (await registration()).pushManager.getSubscription();
  if (current && !madeWith(current, notifications.vapid_public_key)) {
    await current.unsubscribe();
  } else if (current?.endpoint === last.endpoint && notifications.login_id === last.loginId) {
    // With nothing changed, a subscription that the server lacks was removed from another device.
    if (notifications.devices.every((device) => device.login_id !== last.loginId)) await turnOff();
    return;
  }
  await subscribe(userId, notifications);
  await reload(NOTIFICATIONS);
}

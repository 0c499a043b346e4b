import { deviceName } from "../settings/logins";

/** A subscription as `PUT /api/me/push` takes it. */
export function subscriptionBody(subscription: PushSubscription) {
  const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = subscription.toJSON();
  return { name: deviceName(navigator.userAgent), endpoint, keys: { p256dh, auth } };
}

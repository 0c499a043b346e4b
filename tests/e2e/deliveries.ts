import { byId, type Client, ok, type Schemas } from "../harness/index.ts";

const DEFAULTS: Schemas["NotificationPreferences"] = {
  occasions: ["requests", "questions", "failures"],
  show_details: true,
  escalate_after: 300,
};

export const notificationsOf = (user: Client) => ok(user.api.GET("/api/me/notifications"));

export const prefer = (user: Client, change: Partial<typeof DEFAULTS>) =>
  ok(user.api.PUT("/api/me/notifications", { body: { ...DEFAULTS, ...change } }));

/** A destination's messages keep their order, so whatever was going to come before this test has come. */
export const sendTest = (user: Client, channel: string) =>
  ok(user.api.POST("/api/me/channels/{id}/test", byId(channel)));

export const TEST_MESSAGE = { path: "/settings/notifications" };

export const addWebhook = (user: Client, body: Schemas["NewWebhook"]) => ok(user.api.POST("/api/webhooks", { body }));

export const logOf = async (user: Client, webhook: string) =>
  (await ok(user.api.GET("/api/webhooks/{id}/deliveries", byId(webhook)))).items;

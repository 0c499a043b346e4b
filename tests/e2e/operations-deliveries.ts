// The part of operations.ts that is about notifications and webhooks.
import { byId, ok, type User } from "../harness/index.ts";
import { PushDevice } from "../harness/receiver.ts";
import type { Call, Operation } from "./operations.ts";

export interface DeliveryWorld {
  channel: string;
  webhook: string;
  delivery: string;
}

const sink = await new PushDevice().listen();
const own = (json?: Call["json"]): Operation => ({ access: "own", call: () => ({ json }) });
const owned = (aim: keyof DeliveryWorld, json?: Call["json"]): Operation => ({
  access: "owned",
  call: (world) => ({ id: world[aim], json }),
});

/** They run in this order, and what one of them uses up no later one needs. */
export const DELIVERY_OPERATIONS: Record<string, Operation> = {
  "POST /api/me/channels/{id}/test": owned("channel"),
  "DELETE /api/me/channels/{id}": owned("channel"),
  "GET /api/me/notifications": own(),
  "PUT /api/me/notifications": own({ occasions: [], show_details: true, escalate_after: 60 }),
  "PUT /api/me/push": own({ name: "Walk", endpoint: sink.url, keys: sink.keys }),
  "PUT /api/me/ntfy": own({ url: sink.url, token: "tk_walk" }),
  "PUT /api/me/looking": own({ tab: "walk", instance_ids: [] }),

  "GET /api/webhooks": own(),
  "POST /api/webhooks": own({ url: sink.url, name: "Walk", events: ["instance.deleted"] }),
  "PATCH /api/webhooks/{id}": owned("webhook", { url: sink.url, name: "Walked", paused: false }),
  "POST /api/webhooks/{id}/secret": owned("webhook"),
  "POST /api/webhooks/{id}/test": owned("webhook"),
  "GET /api/webhooks/{id}/deliveries": owned("webhook"),
  "POST /api/deliveries/{id}/retry": owned("delivery"),
  "DELETE /api/webhooks/{id}": owned("webhook"),
};

const furnished = new Map<string, DeliveryWorld>();

/** Once for each user, who may have only so many webhooks. */
export async function furnishDeliveries({ id, api }: User): Promise<DeliveryWorld> {
  const earlier = furnished.get(id);
  if (earlier) return earlier;
  const channel = await ok(api.PUT("/api/me/ntfy", { body: { url: sink.url } }));
  const webhook = await ok(api.POST("/api/webhooks", { body: { url: sink.url, events: ["instance.deleted"] } }));
  const delivery = await ok(api.POST("/api/webhooks/{id}/test", byId(webhook.id)));
  const world = { channel: channel.id, webhook: webhook.id, delivery: delivery.id };
  furnished.set(id, world);
  return world;
}

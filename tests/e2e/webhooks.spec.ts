import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { byId, expect, expectProblem, ok, type Schemas, test, times, until } from "../harness/index.ts";
import { PushDevice, type Received, Receiver } from "../harness/receiver.ts";
import { addWebhook, logOf } from "./deliveries.ts";
import { askToRun, auditOf } from "./rules.ts";
import { share } from "./sharing.ts";

const listening = () => new Receiver().listen();
const verify = (secret: string, { body, headers }: Received) =>
  new Webhook(secret).verify(body, headers) as Schemas["Event"];

test("a Standard Webhooks library accepts each event, which is the event stream's own", async ({ user }) => {
  const receiver = await listening();
  const { id, secret } = await addWebhook(user, {
    url: receiver.url,
    events: ["permission.requested", "permission.settled"],
  });
  const stream = await user.events();
  await stream.next("snapshot");

  expect(await askToRun(user, "rm -rf /")).toMatchObject({ status: "denied" });
  const request = await user.ask({ operation: "deploy", details: { to: "prödüction \u0000" } });
  const requested = await receiver.next();
  expect(verify(secret, requested)).toEqual({
    id: requested.headers["webhook-id"],
    type: "permission.requested",
    at: request.created_at,
    data: await stream.next("permission.requested"),
  });
  const forged = { ...requested, body: Buffer.from(`${requested.body}`.replace("deploy", "deplay")) };
  expect(() => verify(secret, forged)).toThrow(WebhookVerificationError);

  const replaced = await ok(user.api.POST("/api/webhooks/{id}/secret", byId(id)));
  await user.decide(request.id, "deny", "not today");
  const settled = await receiver.next();
  expect(verify(replaced.secret, settled).data).toEqual(await stream.next("permission.settled"));
  expect(verify(secret, settled).type).toBe("permission.settled");
  expect(() => verify(replaced.secret, requested)).toThrow(WebhookVerificationError);

  const shown = [await user.send("GET", "/api/webhooks"), await auditOf(user, "action=webhook.")];
  expect(shown[1]).toHaveLength(2);
  expect(JSON.stringify(shown)).not.toContain("whsec_");
});

test("a slow receiver gets every change in order, as it was then, and holds up no other", async ({ user, other }) => {
  const [slow, quick, guests] = await Promise.all([listening(), listening(), listening()]);
  let release = () => {};
  slow.reply = new Promise((resolve) => {
    release = () => resolve({ status: 204 });
  });
  const { secret } = await addWebhook(user, { url: slow.url });
  await addWebhook(user, { url: quick.url, events: ["permission.settled"] });
  await addWebhook(other, { url: guests.url });

  const { id } = await user.startInstance({ session_type: "bare" });
  await user.decide((await askToRun(user, "deploy", id)).id, "allow");
  await share(user, id, other, "view");
  await user.act(id, "stop");
  await quick.next();
  release();
  const told = (receiver: Receiver) => receiver.received.map(({ body }) => JSON.parse(`${body}`));
  const summary = (receiver: Receiver) => [
    ...new Set(told(receiver).map(({ type, data }) => `${type} ${data.status}`)),
  ];
  await until("the stop", () => [slow, guests].every((it) => summary(it).includes("instance.updated stopped")));
  await ok(user.api.DELETE("/api/instances/{id}", byId(id)));

  await expect
    .poll(() => summary(slow))
    .toEqual([
      "instance.updated starting",
      "instance.updated running",
      "permission.requested pending",
      "permission.settled granted",
      "instance.updated stopped",
      "instance.deleted undefined",
    ]);
  for (const message of slow.received) verify(secret, message);
  await expect
    .poll(() => summary(guests).slice(-2))
    .toEqual(["instance.updated stopped", "instance.deleted undefined"]);
  expect(summary(guests).join()).not.toMatch(/starting|permission/);
});

test("a pending request goes out with secrets masked, and without a large input", async ({ user }) => {
  const receiver = await listening();
  const { secret } = await addWebhook(user, { url: receiver.url });
  await user.send("PUT", "/api/me/env/DEPLOY_KEY", { json: { value: "a-stored-secret" } });
  await askToRun(user, "deploy a-stored-secret");
  const masked = await receiver.next();
  expect(verify(secret, masked).data).toMatchObject({ details: { command: "deploy [masked DEPLOY_KEY]" } });
  expect(`${masked.body}`).not.toContain("a-stored-secret");
  await user.ask({ details: { content: "x".repeat(100_000) } });
  expect(verify(secret, await receiver.next()).data).toHaveProperty("details", { omitted_bytes: 100_014 });
});

test("a failure is logged and tried again with the same id, and 410 pauses the webhook", async ({ user }) => {
  const [receiver, phone] = [await listening(), await PushDevice.of(user)];
  receiver.reply = { status: 429, headers: { "retry-after": "600" }, text: "Slow down" };
  const { id, secret } = await addWebhook(user, { url: receiver.url, name: "ci", events: ["permission.requested"] });
  await user.ask();
  const first = await until("the first attempt", async () => (await logOf(user, id)).find(({ attempts }) => attempts));
  expect(first).toMatchObject({ status: "pending", response_status: 429, detail: "It answered 429. Slow down" });
  expect(Date.parse(`${first.next_attempt_at}`) - Date.parse(`${first.attempted_at}`)).toBe(600_000);

  receiver.reply = { status: 200 };
  const again = await ok(user.api.POST("/api/deliveries/{id}/retry", byId(first.id)));
  expect(again).toMatchObject({ status: "delivered", attempts: 2, detail: null, next_attempt_at: null });
  expect(receiver.received.map(({ headers, body }) => [headers["webhook-id"], `${body}`])).toEqual(
    [1, 2].map(() => [first.id, first.body]),
  );

  receiver.reply = { status: 410 };
  await user.ask();
  await until("word of the pause", () =>
    phone.received.some((it) => phone.decrypt(it).title === "A webhook was paused"),
  );
  await user.ask();
  expect((await logOf(user, id)).map(({ status }) => status)).toEqual(["failed", "delivered"]);

  receiver.reply = { status: 200 };
  await ok(user.api.PATCH("/api/webhooks/{id}", { ...byId(id), body: { paused: false } }));
  const request = await user.ask();
  const resumed = await until("the next event", () => receiver.received[3]);
  expect(verify(secret, resumed).data).toMatchObject({ id: request.id });
});

test("a retried creation makes one webhook, and a user has at most ten", async ({ user }) => {
  const json = { url: (await listening()).url };
  const create = (key: number) =>
    user.send("POST", "/api/webhooks", { json, headers: { "idempotency-key": `${key}` } });
  expect((await create(0)).json).toEqual((await create(0)).json);
  const refused = (await times(12, create)).filter(({ status }) => status !== 201);
  expect(refused).toHaveLength(2);
  for (const answer of refused) expectProblem(answer, 409, /10 webhooks/);
  expectProblem(await user.send("POST", "/api/webhooks", { json: { ...json, events: [] } }), 422, /events/);
});

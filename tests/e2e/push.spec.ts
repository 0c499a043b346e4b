import { ADMIN, byId, expect, expectProblem, ok, test, until } from "../harness/index.ts";
import { PushDevice, Receiver, vapidOf } from "../harness/receiver.ts";
import { notificationsOf, prefer, sendTest, TEST_MESSAGE } from "./deliveries.ts";
import { External } from "./external.ts";
import { addRule, askToRun, auditOf, removeRule, starting } from "./rules.ts";
import { serviceUser, share } from "./sharing.ts";

test("a request arrives encrypted for the device and signed by the server, and nobody else's does", async ({
  user,
  other,
}) => {
  const [phone, strangers] = await Promise.all([PushDevice.of(user), PushDevice.of(other)]);
  const { id } = await askToRun(user, "git push origin main");

  const received = await phone.next();
  expect(phone.decrypt(received)).toEqual({
    title: "An integration wants to run a command",
    body: "git push origin main",
    path: `/approvals/${id}`,
    decidable: id,
  });
  expect(received.body.toString("latin1") + JSON.stringify(received.headers)).not.toMatch(new RegExp(`git push|${id}`));
  expect(received.headers).toMatchObject({ "content-encoding": "aes128gcm", urgency: "high" });
  expect(Number(received.headers.ttl)).toBeGreaterThan(0);
  expect(Number(received.headers.ttl)).toBeLessThanOrEqual(600);
  const { exp, ...claims } = vapidOf(received);
  const { vapid_public_key: key } = await notificationsOf(user);
  expect(claims).toEqual({ key, aud: new URL(phone.url).origin, sub: `mailto:${ADMIN.email}` });
  expect(Math.round((exp - Date.now() / 1000) / 3600)).toBe(12);

  await sendTest(other, strangers.id);
  expect(await strangers.message()).toMatchObject(TEST_MESSAGE);
});

test("an agent's own permission prompt buzzes, and a laptop's request is marked", async ({ server, user }) => {
  const phone = await PushDevice.of(user);
  const laptop = await External.register(server, user, { name: "laptop" });
  await laptop.report({ state: "pending_approval" });
  expect(await phone.message()).toMatchObject({ title: "laptop asks for permission in its terminal" });
  await laptop.pending("git push");
  expect(await phone.message()).toMatchObject({ title: "laptop (self-reported) wants to run a command" });
});

test("there are no buttons unless all of it shows, and preferences hold back the rest", async ({ user }) => {
  const phone = await PushDevice.of(user);
  await askToRun(user, `make ${"target ".repeat(100)}`);
  expect(await phone.message()).toMatchObject({ body: expect.stringMatching(/^make target .*…$/), decidable: null });

  await user.send("PUT", "/api/me/env/DEPLOY_KEY", { json: { value: "a-stored-secret" } });
  await askToRun(user, "deploy a-stored-secret");
  expect(await phone.message()).toMatchObject({ body: "deploy [masked DEPLOY_KEY]", decidable: null });

  await user.ask({ operation: "AskUserQuestion", details: { questions: [{ id: "q", question: "Which region?" }] } });
  expect(await phone.message()).toMatchObject({
    title: "An integration has a question",
    body: "Which region?",
    decidable: null,
  });

  await prefer(user, { show_details: false });
  const { id } = await askToRun(user, "git push");
  const discreet = { title: "AgentWire", body: "An agent needs you.", path: `/approvals/${id}`, decidable: null };
  expect(await phone.message()).toEqual(discreet);

  await prefer(user, { occasions: ["questions"] });
  await askToRun(user, "git push");
  await sendTest(user, phone.id);
  expect(await phone.message()).toMatchObject(TEST_MESSAGE);
});

test("a push is tried again while its request waits, and a subscription that has ended is removed", async ({
  user,
}) => {
  const phone = await PushDevice.of(user);
  phone.reply = { status: 503 };
  const [settled, waiting] = [await user.ask(), await user.ask()];
  await Promise.all([phone.next(), phone.next(), user.decide(settled.id, "deny")]);
  await until("the failure", async () => (await notificationsOf(user)).devices[0]?.failure === "It answered 503.");
  const failures = phone.received.length;
  phone.reply = { status: 201 };
  await until("the retry", async () => (await notificationsOf(user)).devices[0]?.delivered_at);
  await sendTest(user, phone.id);
  const paths = phone.received.slice(failures).map((message) => phone.decrypt(message).path);
  expect(paths).toEqual([`/approvals/${waiting.id}`, TEST_MESSAGE.path]);

  phone.reply = { status: 403, text: "BadJwtToken" };
  expect(await sendTest(user, phone.id)).toMatchObject({ status: "failed", detail: "It answered 403. BadJwtToken" });
  phone.reply = { status: 410 };
  expectProblem(await user.send("POST", `/api/me/channels/${phone.id}/test`), 409, /removed/);
  expect((await notificationsOf(user)).devices).toEqual([]);
  expect(await auditOf(user, "action=channel.expired")).toHaveLength(1);
});

test("a subscription ends with its login, and belongs to whoever signed in last", async ({ server, user, other }) => {
  const login = await server.signIn(user.email, user.password);
  const [phone, laptop] = [await PushDevice.of(login), await PushDevice.of(user, "Laptop")];
  await ok(login.api.POST("/api/auth/logout"));
  expect((await notificationsOf(user)).devices).toMatchObject([{ name: "Laptop" }]);
  await user.ask();
  await laptop.next();

  await laptop.subscribe(other);
  expect((await notificationsOf(user)).devices).toEqual([]);
  expect(phone.received).toEqual([]);

  const subscription = { name: "Phone", endpoint: phone.url };
  for (const [field, bad] of [
    ["p256dh", "A".repeat(87)],
    ["auth", "AAAA"],
  ] as const) {
    const json = { ...subscription, keys: { ...phone.keys, [field]: bad } };
    expectProblem(await user.send("PUT", "/api/me/push", { json }), 422, new RegExp(`keys.${field}`));
  }
});

test("an unanswered request reaches those who may approve it, after the owner's set time", async ({
  server,
  user,
  other,
}) => {
  const [viewer, { id }] = await Promise.all([
    server.createUser(),
    user.startInstance({ session_type: "bare", name: "job" }),
  ]);
  const [owners, approvers, viewers] = await Promise.all([
    PushDevice.of(user),
    PushDevice.of(other),
    PushDevice.of(viewer),
  ]);
  await Promise.all([share(user, id, other, "approve"), share(user, id, viewer, "view")]);

  await askToRun(user, "make patient", id);
  await prefer(user, { escalate_after: 2 });
  await user.decide((await askToRun(user, "make answered", id)).id, "allow");
  const unanswered = await askToRun(user, "make deploy", id);
  expect(await approvers.message()).toMatchObject({
    title: expect.stringMatching(/^job \(User \d+\) wants to run/),
    body: "make deploy",
    decidable: unanswered.id,
  });
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(unanswered.created_at) + 2000);

  await Promise.all([sendTest(user, owners.id), sendTest(other, approvers.id), sendTest(viewer, viewers.id)]);
  expect(owners.received.filter((message) => owners.decrypt(message).body === "make deploy")).toHaveLength(1);
  for (const device of [approvers, viewers]) expect(await device.message()).toMatchObject(TEST_MESSAGE);
});

test("a request that its owner may not allow goes to its approvers at once", async ({ server, user }) => {
  const admin = await server.admin();
  const [owners, admins] = await Promise.all([PushDevice.of(user), PushDevice.of(admin)]);
  const matcher = starting("release-to-all");
  const rule = await addRule(admin, { effect: "ask", matcher, other_approver: true }, { team: true });
  const { id } = await askToRun(user, "release-to-all");
  expect(await owners.message()).toMatchObject({ body: "release-to-all", decidable: null });
  expect(await admins.message()).toMatchObject({ body: "release-to-all", decidable: id });
  await Promise.all([removeRule(admin, rule.id), user.decide(id, "deny")]);
  await ok(admin.api.DELETE("/api/me/channels/{id}", byId(admins.id)));

  const asked = await askToRun(await serviceUser(server, admin, user), "make release");
  expect(await owners.message()).toMatchObject({ body: "make release", decidable: asked.id });
});

test("ntfy gets a link and nothing else", async ({ server, user }) => {
  const topic = await new Receiver().listen();
  await ok(user.api.PUT("/api/me/ntfy", { body: { url: topic.url, token: "tk_secret" } }));
  const { id } = await askToRun(user, "git push");
  const { body, headers } = await topic.next();
  const link = `${server.url}/approvals/${id}`;
  expect(body.toString()).toBe(link);
  expect(headers).toMatchObject({ title: "AgentWire", click: link, authorization: "Bearer tk_secret" });
  expect(JSON.stringify(headers)).not.toMatch(/git|command/);

  const shown = await Promise.all([notificationsOf(user), auditOf(user, "action=channel.added")]);
  expect(JSON.stringify(shown)).not.toMatch(new RegExp(`tk_secret|${new URL(topic.url).pathname}`));
  expectProblem(await user.send("PUT", "/api/me/ntfy", { json: { url: new URL(topic.url).origin } }), 422, /topic/);
});

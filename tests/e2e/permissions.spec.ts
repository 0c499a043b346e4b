import { type Client, expect, expectProblem, ok, type Schemas, statusesOf, test, times } from "../harness/index.ts";
import { auditOf } from "./rules.ts";

type Request = Schemas["PermissionRequest"];

const deploy = { operation: "deploy to production", details: { version: "1.2.3" }, timeout: 600 };

const post = (client: Client, json: object, query = "", headers = {}) =>
  client.send<Request>("POST", `/api/permissions/request${query}`, { json, headers });

const decide = (client: Client, id: string, decision: string) =>
  client.send("POST", `/api/permissions/${id}/decision`, { json: { decision } });

const all = async (client: Client) => (await ok(client.api.GET("/api/permissions"))).items;

test("a request waits for a person's decision", async ({ user }) => {
  for (const [decision, status, granted] of [
    ["allow", "granted", true],
    ["deny", "denied", false],
  ] as const) {
    const call = post(user, deploy);
    const pending = await user.pendingRequest();
    expect(pending).toMatchObject({ granted: false, kind: "custom", source: "api", instance_id: null });

    const decided = await user.decide(pending.id, decision, "as agreed");
    expect(decided).toMatchObject({ status, granted, reason: "as agreed", decided_by: { id: user.id } });
    expect(await call).toMatchObject({ status: 200, json: decided });
  }
});

test("`wait` bounds the call and not the request", async ({ user }) => {
  const first = await post(user, deploy, "?wait=1");
  expect(first).toMatchObject({ status: 202, json: { status: "pending", granted: false } });
  const path = `/api/permissions/${first.json.id}`;
  expect(await user.send("GET", `${path}?wait=1`)).toMatchObject({ status: 202, json: first.json });

  const waiting = user.send("GET", `${path}?wait=60`);
  await user.decide(first.json.id, "allow");
  expect(await waiting).toMatchObject({ status: 200, json: { granted: true } });
});

test("an unanswered request expires, and cannot be granted afterwards", async ({ user }) => {
  const { status, json } = await post(user, { ...deploy, timeout: 1 });
  expect(status).toBe(200);
  expect(json).toMatchObject({ status: "expired", granted: false, decided_by: null });
  const late = await decide(user, json.id, "allow");
  expectProblem(late, 409, /already_settled/);
  expect(late.json.request).toEqual(json);

  const byDefault = await user.ask({ timeout: undefined });
  expect((Date.parse(byDefault.expires_at) - Date.parse(byDefault.created_at)) / 1000).toBeCloseTo(30, 0);
});

test("of a hundred racing decisions one wins, the others are told who, and the log has that one", async ({ user }) => {
  const { id } = await user.ask();
  const answers = await times(100, (n) => decide(user, id, n % 2 ? "allow" : "deny"));
  expect(statusesOf(answers)).toEqual([200, ...Array(99).fill(409)]);

  const [outcome] = await all(user);
  expect(outcome?.decided_by?.id).toBe(user.id);
  for (const answer of answers) {
    expect(answer.json.request ?? answer.json).toEqual(outcome);
    if (answer.status === 409)
      expect(answer.json.detail).toContain(`${outcome?.status} by ${outcome?.decided_by?.name}`);
  }
  const items = await auditOf(user, "");
  expect(items.filter(({ action }) => /^permission\.(granted|denied)$/.test(action))).toMatchObject([
    { action: `permission.${outcome?.status}`, subject_id: id, actor: { id: user.id }, address: user.options.from },
  ]);
});

test("an Idempotency-Key is bound to its caller and its body", async ({ user, other }) => {
  const key = { "idempotency-key": "release-7" };
  const answers = await times(6, () => post(user, deploy, "?wait=0", key));
  expect(statusesOf(answers)).toEqual(Array(6).fill(202));
  expectProblem(await post(user, { ...deploy, details: { version: "9" } }, "?wait=0", key), 422, /idempotency/i);

  const ids = new Set(answers.map(({ json }) => json.id));
  expect((await all(user)).map(({ id }) => id)).toEqual([...ids]);
  const theirs = await post(other, deploy, "?wait=0", key);
  expect(theirs.status).toBe(202);
  expect(ids).not.toContain(theirs.json.id);
});

test("other creating calls honour an Idempotency-Key too", async ({ server }) => {
  const admin = await server.createUser({ admin: true });
  const creations = [
    ["/api/instances", { name: "once", session_type: "bare" }],
    ["/api/tokens", { name: "once", scopes: ["read"] }],
    ["/api/users", { name: "once", email: "once@example.com" }],
  ] as const;
  for (const [path, json] of creations) {
    const headers = { "idempotency-key": path };
    const first = await admin.send("POST", path, { json, headers });
    expect(first.status, path).toBe(201);
    expect(await admin.send("POST", path, { json, headers })).toMatchObject({ json: { id: first.json.id } });
    expectProblem(await admin.send("POST", path, { json: { ...json, name: "twice" }, headers }), 422, /idempotency/i);
  }
  await admin.stopInstances();
});

test("requests and their deadlines outlast the server, and a retry rejoins", async ({ startServer }) => {
  const server = await startServer();
  const admin = await server.admin();
  const key = { "idempotency-key": "across-a-crash" };
  const cut = expect(post(admin, deploy, "", key)).rejects.toThrow();
  const { id } = await admin.pendingRequest();
  const brief = await admin.ask({ timeout: 1 });
  await server.kill();
  await cut;
  await server.start();

  const retry = post(admin, deploy, "", key);
  await admin.decide(id, "allow");
  expect((await retry).json).toMatchObject({ id, granted: true });
  expect((await admin.send("GET", `/api/permissions/${brief.id}?wait=30`)).json.status).toBe("expired");
  expect(await all(admin)).toHaveLength(2);
});

test("`session` takes an instance's id or name, and stopping it cancels its requests", async ({ user }) => {
  const { id } = await user.startInstance({ name: "fix-login", session_type: "bare" });
  await user.ask();
  for (const session of [id, "fix-login"]) {
    const request = await user.ask({ session, operation: "Bash", details: { command: "git push" } });
    expect(request).toMatchObject({ status: "pending", kind: "tool", instance_id: id, instance_name: "fix-login" });
  }

  await user.act(id, "stop");
  const statuses = async () => (await all(user)).map(({ status }) => status).sort();
  await expect.poll(statuses).toEqual(["cancelled", "cancelled", "pending"]);
});

test("a caller's word about a path allows nothing", async ({ user }) => {
  const { id, path } = await user.startInstance({ session_type: "bare" });
  const request = await user.ask({ session: id, operation: "Read", details: { file_path: `${path}/notes.txt` } });
  expect(request.status).toBe("pending");
});

test("the details arrive exactly: 5 MB of them, odd characters too", async ({ user }) => {
  const events = await user.events();
  await events.next("snapshot");
  const details = { file_path: "big.txt", content: "x".repeat(5_000_000), odd: "\0 \u202e \x1b[2J <b> 日本語 😀" };
  const { id } = await user.ask({ operation: "Write", details });

  const copies = [
    await events.next("permission.requested"),
    await user.pendingRequest(),
    await user.decide(id, "deny"),
  ];
  // Not toEqual, which would print megabytes.
  for (const copy of copies) expect(JSON.stringify(copy.details) === JSON.stringify(details)).toBe(true);
});

import { once } from "node:events";
import { existsSync } from "node:fs";
import { byId, type Client, expect, expectProblem, ok, type Terminal, test, until } from "../harness/index.ts";
import { CLAUDE, holdCall } from "./claude.ts";
import { addRule, askToRun, auditOf, removeRule, rulesOf, sendDecision, starting } from "./rules.ts";
import { share, unshare } from "./sharing.ts";

const [POLICY_VIOLATION, TRY_AGAIN] = [1008, 1013];
const SHELL = { session_type: "bare" } as const;

const idsOf = async (client: Client, path: string) =>
  (await client.send<{ items: { id: string }[] }>("GET", path)).json.items.map(({ id }) => id);

/** Returns once the server has taken the keys. */
async function press(terminal: Terminal, keys: string): Promise<void> {
  terminal.type(keys);
  terminal.socket.ping();
  await once(terminal.socket, "pong");
}

function waitForViewers(terminal: Terminal, ...people: { id: string }[]) {
  const present = async () => (await terminal.waitForMessage("viewers")).items.map(({ id }) => id);
  return expect.poll(present).toEqual(people.map(({ id }) => id));
}

test("a viewer watches and is seen, a driver types, and each change reaches the socket", async ({ user, other }) => {
  const shell = await user.shell();
  const { id } = shell.instance;
  const path = `/api/instances/${id}`;
  const events = await other.events();
  expect((await events.next("snapshot")).instances).toEqual([]);

  await share(user, id, other, "view");
  expect((await events.next("snapshot")).instances).toMatchObject([{ id, rights: ["view"], owner_id: user.id }]);
  expect(await idsOf(other, "/api/instances")).toEqual([id]);
  expect(await user.instance(id)).toMatchObject({ shared: true, rights: expect.arrayContaining(["own"]) });

  const watching = await other.terminal(id);
  await Promise.all([watching, shell.terminal].map((terminal) => waitForViewers(terminal, user, other)));
  await press(watching, "touch by-viewer\r");
  await user.prompt(id, "echo seen $((6 * 7))");
  await watching.waitForText("seen 42");
  await events.next("instance.updated", ({ last_turn }) => last_turn !== null);
  expect((await shell.run("ls")).output).toBe("");
  expectProblem(await other.send("POST", `${path}/prompt`, { json: { text: "true" } }), 403, /`drive`/);
  expectProblem(await other.send("POST", `${path}/stop`), 403);

  await share(user, id, other, "drive");
  expect(await watching.closed).toBe(TRY_AGAIN);
  const driving = await other.terminal(id);
  driving.type("touch by-driver\r");
  await until("the driver's file", () => existsSync(user.hostPath(shell.instance, "by-driver")));
  await other.waitForTurn(id, (await other.prompt(id, "echo prompted $((6 * 8))")).turn);
  await other.waitForOutput(id, "prompted 48");
  expectProblem(await other.send("GET", `${path}/files?path=by-driver`), 403, /owner/);
  expectProblem(await other.send("PUT", `${path}/shares/${other.id}`, { json: { rights: ["approve"] } }), 403, /owner/);
  expectProblem(
    await sendDecision(other, (await user.ask({ session: id })).id, { decision: "allow" }),
    403,
    /`approve`/,
  );

  await unshare(user, id, other);
  expect(await driving.closed).toBe(POLICY_VIOLATION);
  await events.next("snapshot", ({ instances, permissions }) => instances.length + permissions.length === 0);
  await waitForViewers(shell.terminal, user);
  expectProblem(await other.send("GET", path), 404);
  expectProblem(await other.handshake(`${path}/terminal`), 404);

  const trail = (await auditOf(user, `instance_id=${id}`)).map(({ action, actor }) => [action, actor?.id]).reverse();
  expect(trail.slice(1)).toEqual([
    ["share.granted", user.id],
    ["terminal.attached", other.id],
    ["share.granted", user.id],
    ["terminal.attached", other.id],
    ["instance.prompted", other.id],
    ["share.revoked", user.id],
  ]);
});

test("a colleague approves a real agent's call without seeing or typing", async ({ user, other, model }) => {
  const instance = await user.startInstance(CLAUDE);
  await share(user, instance.id, other, "approve");
  const events = await other.events();
  await events.next("snapshot");

  const { request, turn, ran } = await holdCall(user, model, instance);
  expect(await events.next("permission.requested")).toMatchObject({ id: request.id, may_decide: true });
  expect((await other.decide(request.id, "allow")).decided_by?.id).toBe(other.id);
  await events.next("permission.settled");
  expect((await user.waitForTurn(instance.id, turn)).last_turn?.message).toBe("Finished.");
  expect(ran()).toBe(true);

  await events.next("instance.updated", ({ last_turn }) => last_turn?.n === turn);
  expect(JSON.stringify([events.received, await other.instance(instance.id)])).not.toContain("Finished.");
  for (const part of ["output", "transcript", "todos"]) {
    expectProblem(await other.send("GET", `/api/instances/${instance.id}/${part}`), 403, /`view`/);
  }
  expectProblem(await other.handshake(`/api/instances/${instance.id}/terminal`), 403, /`view`/);
});

test("a guest gets only that instance's waiting requests, and remembers only for it", async ({ user, other }) => {
  const [shared, apart] = await Promise.all([user.startInstance(SHELL), user.startInstance(SHELL)]);
  await share(user, shared.id, other, "approve");
  const request = await askToRun(user, "npm test", shared.id);
  const hidden = [await user.ask({ session: apart.id }), await user.ask(), await askToRun(user, "rm -rf /", shared.id)];
  expect(await idsOf(other, "/api/permissions")).toEqual([request.id]);
  for (const { id } of hidden) expectProblem(await other.send("GET", `/api/permissions/${id}`), 404);

  await test.step("their own agents get nothing of it", async () => {
    const agent = (await (await other.shell()).run('printf %s "$AGENTWIRE_TOKEN"')).output;
    const headers = { authorization: `Bearer ${agent}` };
    expectProblem(await other.send("GET", `/api/permissions/${request.id}`, { headers }), 404);
    expectProblem(await other.send("GET", `/api/instances/${shared.id}`, { headers }), [403, 404]);
  });

  const remembering = (scope: string) => ({ decision: "allow", remember: { scope, rule: request.offers[0]?.rule } });
  expectProblem(await sendDecision(other, request.id, remembering("always")), 403, /Only the owner/);
  expect((await sendDecision(other, request.id, remembering("instance"))).status).toBe(200);
  expect(await rulesOf(user, "remembered")).toHaveLength(1);
  expect(await rulesOf(other, "remembered")).toEqual([]);

  await unshare(other, shared.id, other);
  expect(await idsOf(other, "/api/permissions")).toEqual([]);
  expect((await user.instance(shared.id)).shared).toBe(false);
});

test("a share is the second person that a team rule asks for", async ({ server, user, other }) => {
  const admin = await server.admin();
  const rule = { effect: "ask", matcher: starting(`ship-${user.id}`), other_approver: true } as const;
  const stored = await addRule(admin, rule, { team: true });
  const { id } = await user.startInstance(SHELL);
  const request = await askToRun(user, `ship-${user.id}`, id);
  await removeRule(admin, stored.id);

  await share(user, id, other, "view");
  expect(await other.pendingRequest(id)).toMatchObject({ other_approver: true, may_decide: false });
  expectProblem(await sendDecision(other, request.id, { decision: "deny" }), 403, /`approve`/);
  await share(user, id, other, "view", "approve");
  expect((await other.decide(request.id, "allow")).granted).toBe(true);
});

test("an admin sees and stops any instance, and reads it only when it is shared", async ({ server, user, other }) => {
  const admin = await server.createUser({ admin: true });
  // A shell that fails at its start has its screen in its status message.
  const shell = await user.shell();
  const { id } = shell.instance;
  await shell.run("echo 'echo private words; exit 3' > ~/.bash_profile");
  const failed = await user.waitForInstance((await user.createInstance(SHELL)).id, { status: "error" });
  expect(failed.status_message).toContain("private words");

  expect(await idsOf(admin, "/api/instances")).toEqual([]);
  expect(await idsOf(admin, "/api/instances?all=true&live=true&limit=200")).toContain(id);
  const everything = await admin.send("GET", "/api/instances?all=true");
  expect(everything.text).toContain(failed.id);
  expect(everything.text).not.toContain("private words");
  expect(await admin.instance(failed.id)).toMatchObject({ rights: ["stop"], status: "error", status_message: null });
  expectProblem(await admin.handshake(`/api/instances/${id}/terminal`), 403, /`view`/);
  expectProblem(await other.send("GET", "/api/instances?all=true"), 403, /admin/);
  const unscoped = server.client((await admin.createToken("read", "instances")).token);
  expectProblem(await unscoped.send("POST", `/api/instances/${id}/stop`), 404);

  await share(user, failed.id, admin, "view");
  expect(await admin.output(failed.id)).toContain("private words");
  const overseer = server.client((await admin.createToken("admin")).token);
  expect((await overseer.send("GET", `/api/instances/${failed.id}`)).text).not.toContain("private words");

  await ok(overseer.api.POST("/api/instances/{id}/stop", byId(id)));
  const { name } = await ok(admin.api.GET("/api/me"));
  expect(await user.instance(id)).toMatchObject({ status: "stopped", status_message: `Stopped by ${name}.` });
  expect(await auditOf(user, "action=instance.stopped")).toMatchObject([{ actor: { id: admin.id } }]);
});

test("switching `drive` off leaves drivers watching, and a deleted instance ends its shares", async ({
  server,
  user,
  other,
}) => {
  const admin = await server.admin();
  const allowDrive = (allow_drive: boolean) => ok(admin.api.PUT("/api/team/sharing", { body: { allow_drive } }));
  const shell = await user.shell();
  const { id } = shell.instance;
  const give = (to: string, rights: string[]) =>
    user.send("PUT", `/api/instances/${id}/shares/${to}`, { json: { rights } });
  expectProblem(await give(other.id, []), 422, /rights/);
  expectProblem(await give(other.id, ["own"]), 422, /rights/);
  expectProblem(await give(user.id, ["view"]), 422, /owner/);
  await share(user, id, other, "drive");
  const driving = await other.terminal(id);

  try {
    await allowDrive(false);
    expect(await driving.closed).toBe(TRY_AGAIN);
    expect((await other.instance(id)).rights).toEqual(["view"]);
    await press(await other.terminal(id), "touch typed\r");
    expect((await shell.run("ls")).output).toBe("");
    expectProblem(await give(admin.id, ["drive"]), 403, /switched off/);
  } finally {
    await allowDrive(true);
  }
  expect((await other.instance(id)).rights).toEqual(["view", "drive", "stop"]);

  const events = await other.events();
  await events.next("snapshot");
  await ok(user.api.DELETE("/api/instances/{id}", byId(id)));
  await events.next("instance.deleted", (deleted) => deleted.id === id);
  expect(await idsOf(other, "/api/instances")).toEqual([]);
});

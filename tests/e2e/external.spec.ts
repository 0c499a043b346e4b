import { byId, expect, expectProblem, ok, test } from "../harness/index.ts";
import { External } from "./external.ts";
import { addRule, auditOf, removeRule, sendDecision, starting } from "./rules.ts";

test("an agent that runs elsewhere registers, and reports with its own token", async ({ server, user }) => {
  await ok(user.api.PUT("/api/me/preferences", { body: { mode: "bypass" } }));
  const json = { label: "on the train", cwd: "/work/app", agent_type: "codex" };
  const spelled = await user.send("POST", "/api/instances/register", { json });
  expect(spelled.status).toBe(201);
  expect(spelled.json).toMatchObject({ name: json.label, path: json.cwd, location: "external", self_reported: true });
  expect(spelled.json).toMatchObject({ mode: "prompted", warnings: [expect.stringContaining("sandbox")] });
  expectProblem(await user.send("POST", "/api/instances/register", { json }), 409, /name_taken/);
  expectProblem(await user.send("POST", "/api/instances/register", { json: { ...json, cwd: "app" } }), 422, /absolute/);

  const laptop = await External.register(server, user);
  const todos = [{ text: "Write it", status: "in_progress" as const }];
  await laptop.report({ state: "working", gate: "enforced", todos });
  await laptop.report({});
  const seen = await user.instance(laptop.id);
  expect(seen).toMatchObject({ state: "working", gate: "unverified", todos: { total: 1, current: "Write it" } });
  expect(seen).not.toHaveProperty("token");
  expect((await ok(user.api.GET("/api/instances/{id}/todos", byId(laptop.id)))).items).toEqual(todos);
  await laptop.report({ state: "idle", last_turn: { n: 1, outcome: "completed", message: "Done." } });
  expect((await user.waitForTurn(laptop.id)).last_turn?.message).toBe("Done.");

  // The user's runner starts, and does not take the laptop for an instance that it has lost.
  const request = await laptop.pending("make deploy");
  await user.shell();
  expect((await user.instance(laptop.id)).status).toBe("running");
  expect(await user.pendingRequest(laptop.id)).toMatchObject({ id: request.id, source: "gate", self_reported: true });

  await laptop.report({ status: "stopped", exit_code: 0 });
  expectProblem(await laptop.report({}), 401);
  expect(await auditOf(user, "action=instance.registered")).toHaveLength(2);
});

test("routes that need a hosted instance say so", async ({ server, user }) => {
  const { id } = await External.register(server, user);
  const gets = ["output", "transcript", "diff", "patch", "files?path=a"].map((route) => ["GET", route]);
  const posts = ["prompt", "interrupt", "restart", "fork", "recreate", "shell", "review", "commit", "push", "files"];
  for (const [method = "", route] of [...gets, ...posts.map((route) => ["POST", route])]) {
    expectProblem(await user.send(method, `/api/instances/${id}/${route}`), 409, /not_hosted: .*its own machine/);
  }
  expectProblem(await user.handshake(`/api/instances/${id}/terminal`), 409, /not_hosted/);
  expect((await user.act(id, "stop")).status).toBe("stopped");
  expect((await user.send("DELETE", `/api/instances/${id}`)).status).toBe(204);
});

test("only the gate key answers for the desk, and only its own gate's requests", async ({ server, user }) => {
  const laptop = await External.register(server, user, { external_id: "session 1" });
  const { id } = await laptop.pending("make deploy");
  const login = server.client((await user.createToken("read", "instances", "request")).token);

  // All that the agent can get at: its token, the stored login, and the keys of instances that it registers itself.
  const another = await External.register(server, user);
  for (const client of [laptop.client, login]) {
    expectProblem(await sendDecision(client, id, { decision: "allow" }), 403);
    const json = { gate_key: another.registration.gate_key, id, outcome: "allowed" };
    expectProblem(await client.send("POST", `/api/instances/${laptop.id}/gate/answer`, { json }), 403, /gate_key/);
  }
  expectProblem(await another.answer(id, "allowed"), 404);
  expectProblem(await another.ask("make deploy", { id, settled: { granted: true } }), 409);
  expectProblem(await laptop.answer((await user.ask({ session: laptop.id })).id, "allowed"), 404);
  expect((await laptop.answer(id, "allowed")).json).toMatchObject({ granted: true, rule: "terminal" });

  const lost = await laptop.pending("make release");
  await user.decide(lost.id, "deny", "not today");
  expect((await laptop.answer(lost.id, "allowed")).json).toMatchObject({ granted: false, reason: "not today" });

  const waiting = await laptop.pending("make install");
  const again = await External.register(server, user, { external_id: "session 1" });
  expect(again.id).toBe(laptop.id);
  expect((await again.answer(waiting.id, "allowed")).json).toMatchObject({ granted: false, status: "cancelled" });
  expectProblem(await laptop.report({}), 401);
});

test("the team's, the user's and the machine's rules hold, and the desk is no second approver", async ({
  server,
  user,
}) => {
  const [laptop, admin] = [await External.register(server, user), await server.admin()];
  const { version } = laptop.registration.policy;
  expect((await laptop.report({ policy_version: version })).json.policy).toBeNull();
  await addRule(user, { effect: "deny", matcher: starting("make clean") });
  const matcher = starting("make laptop-release");
  const teams = await addRule(admin, { effect: "ask", matcher, other_approver: true }, { team: true });
  try {
    const known = (await laptop.report({ policy_version: version })).json.policy?.rule_sets ?? [];
    expect(known.flatMap(({ rules }) => rules.map(({ rule }) => rule.matcher))).toEqual(
      expect.arrayContaining([matcher, starting("make clean")]),
    );
    expect((await laptop.ask("make clean")).json.request?.status).toBe("denied");
    const patterns = "bashToolPatterns: [{pattern: 'make mine', reason: 'Not here.'}]";
    expect((await laptop.ask("make mine", { patterns })).json.request).toMatchObject({ reason: "Not here." });

    expect((await laptop.ask("make other", { may_defer: true })).json.request).toBeNull();
    const held = (await laptop.ask("make laptop-release", { may_defer: true })).json.request?.id ?? "";
    expectProblem(await laptop.answer(held, "allowed"), 403, /someone other/);
    expect((await laptop.answer(held, "denied")).json.status).toBe("denied");
  } finally {
    await removeRule(admin, teams.id);
  }
});

test("a machine that stops reporting is unreachable, until it is back or its name is taken", async ({
  server,
  user,
}) => {
  const register = (name: string) => External.register(server, user, { name, heartbeat_seconds: 1 });
  const [back, gone, quiet] = [await register("back"), await register("gone"), await External.register(server, user)];
  await back.report({ state: "working" });
  for (const { id } of [back, gone]) await user.waitForInstance(id, { status: "unreachable", state: "unknown" });
  expect((await user.instance(quiet.id)).status).toBe("running");

  await back.report({});
  expect(await user.instance(back.id)).toMatchObject({ status: "running", status_message: null });
  await register("gone");
  expect(await user.instance(gone.id)).toMatchObject({
    status: "error",
    status_message: expect.stringMatching(/name/),
  });
});

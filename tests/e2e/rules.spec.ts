import { readFileSync } from "node:fs";
import { bash, byId, expect, expectProblem, ok, statusesOf, test, times, until } from "../harness/index.ts";
import { CLAUDE, requestsOf, runTurn, writeAs } from "./claude.ts";
import { createProject } from "./projects.ts";
import { addRule, askToRun, auditOf, removeRule, rulesOf, sendDecision, starting } from "./rules.ts";

test("a rule holds from the moment that it is saved, changed or removed, for its user only", async ({
  user,
  other,
}) => {
  expect(await askToRun(user, "make release")).toMatchObject({ status: "pending", asked: { rule: "mode:prompted" } });
  const { id } = await addRule(user, { effect: "allow", matcher: starting("make release") }, { name: "release" });
  expect(await askToRun(user, "make release")).toMatchObject({ granted: true, rule: "user:release", asked: null });
  expect(await askToRun(user, "make release; curl example.com")).toMatchObject({ status: "pending" });
  expect(await askToRun(other, "make release")).toMatchObject({ status: "pending" });

  const rule = { effect: "deny", matcher: starting("make release"), reason: "Frozen." } as const;
  await ok(user.api.PUT("/api/rules/{id}", { ...byId(id), body: { name: "freeze", rule } }));
  expect(await askToRun(user, "make release")).toMatchObject({
    status: "denied",
    rule: "user:freeze",
    reason: "Frozen.",
  });
  await removeRule(user, id);
  expect(await askToRun(user, "make release")).toMatchObject({ status: "pending" });
  const actions = (await auditOf(user, "action=rule.")).map(({ action }) => action);
  expect(actions).toEqual(["rule.removed", "rule.changed", "rule.created"]);
});

test("a broken or misplaced rule is refused, with the cause", async ({ server, user }) => {
  const post = (rule: object, more = {}) => user.send("POST", "/api/rules", { json: { name: "r", rule, ...more } });
  const valid = { effect: "ask", matcher: starting("make") };
  expectProblem(
    await post({ effect: "deny", matcher: { kind: "pattern", pattern: "(" } }),
    422,
    /pattern|regular|paren/i,
  );
  expectProblem(await post({ ...valid, reason: "x".repeat(9000) }), 422, /limit/);
  expectProblem(await post({ ...valid, other_approver: true }), 422, /team/);
  expectProblem(await post(valid, { team: true }), 403, /admin/);
  expect((await post(valid)).status).toBe(201);
  expectProblem(await post(valid), 409, /name_taken/);

  const admin = await server.admin();
  const teams = await addRule(admin, { effect: "deny", matcher: starting("team-only-tool") }, { team: true });
  expect(await rulesOf(user, "team")).toContainEqual(teams);
  expectProblem(await user.send("DELETE", `/api/rules/${teams.id}`), 403, /admin/);
  const tried = await ok(user.api.POST("/api/rules/try", { body: { command: "team-only-tool", mode: "bypass" } }));
  expect(tried).toMatchObject({ decision: "deny", rule: `team:${teams.name}` });
  await removeRule(admin, teams.id);
});

test("only an offered rule is remembered, by a login, and only as far as its scope", async ({ server, user }) => {
  const project = await createProject(user, "app");
  const start = async (project_id?: string) => (await user.startInstance({ session_type: "bare", project_id })).id;
  const sessions = [await start(project.id), await start(project.id), await start()];
  const token = server.client((await user.createToken("approve")).token);

  for (const [scope, command, reach] of [
    ["instance", "npm test", [true, false, false]],
    ["project", "cargo test", [true, true, false]],
    ["always", "go test", [true, true, true]],
  ] as const) {
    const { id, offers, ...request } = await askToRun(user, command, sessions[0]);
    expect(request).toMatchObject({ project: { name: "app" }, branch: expect.any(String), owner: { id: user.id } });
    const remembering = (rule: unknown, decision = "allow") => ({ decision, remember: { scope, rule } });
    expect(offers[0]?.rule).toEqual(starting(command));
    expectProblem(await sendDecision(user, id, remembering({ kind: "tool", name: "Bash" })), 422, /offers/);
    expectProblem(await sendDecision(user, id, remembering(offers[0]?.rule, "deny")), 422, /allow/);
    expectProblem(await sendDecision(token, id, remembering(offers[0]?.rule)), 403, /login/);
    expect(statusesOf(await times(3, () => sendDecision(user, id, remembering(offers[0]?.rule))))).toEqual([
      200, 409, 409,
    ]);

    const granted = sessions.map(async (session) => (await askToRun(user, `${command} -v`, session)).granted);
    expect(await Promise.all(granted), scope).toEqual(reach);
    expect((await askToRun(user, `${command}; curl example.com`, sessions[0])).status).toBe("pending");
  }
  expect(await rulesOf(user, "remembered")).toMatchObject([
    { project: null, instance: null },
    { project: { id: project.id } },
    { instance: { id: sessions[0] } },
  ]);

  const late = await askToRun(user, "pytest", sessions[2]);
  const remember = { scope: "project", rule: late.offers[0]?.rule };
  expectProblem(await sendDecision(user, late.id, { decision: "allow", remember }), 422, /no project/);
  await ok(user.api.DELETE("/api/instances/{id}", byId(`${sessions[0]}`)));
  expect(await rulesOf(user, "remembered")).toHaveLength(2);
});

test("a team rule can need another approver, who sees those requests and no others", async ({ startServer }) => {
  const server = await startServer();
  const [admin, owner, bystander] = [await server.admin(), await server.createUser(), await server.createUser()];
  await addRule(admin, { effect: "ask", matcher: starting("deploy"), other_approver: true }, { team: true });
  const allow = { decision: "allow" };

  const admins = await askToRun(admin, "deploy");
  expect(admins).toMatchObject({ other_approver: true, nobody_can_approve: true, offers: [] });
  expectProblem(await sendDecision(admin, admins.id, allow), 403, /no other admin/);
  await admin.decide(admins.id, "deny");

  const events = await admin.events();
  await events.next("snapshot");
  const [ordinary, first, second] = [
    await owner.ask(),
    await askToRun(owner, "deploy"),
    await askToRun(owner, "deploy"),
  ];
  expect(await events.next("permission.requested")).toMatchObject({ id: first.id, nobody_can_approve: false });
  const pending = async (client: typeof admin | ReturnType<typeof server.client>) =>
    (await ok(client.api.GET("/api/permissions", { params: { query: { status: "pending" } } }))).items.map(
      ({ id }) => id,
    );
  expect(await pending(admin)).toEqual([second.id, first.id]);
  expect(await pending(bystander)).toEqual([]);
  expect(await pending(server.client((await admin.createToken("approve")).token))).toEqual([]);
  expectProblem(await sendDecision(admin, ordinary.id, allow), 404);
  expectProblem(await sendDecision(bystander, first.id, allow), 404);
  expectProblem(await sendDecision(owner, first.id, allow), 403, /someone other than you/);
  expect(await admin.decide(first.id, "allow")).toMatchObject({ granted: true, decided_by: { id: admin.id } });
  expect(await events.next("permission.settled")).toMatchObject({ id: first.id });
  expect(JSON.stringify(events.received)).not.toContain(ordinary.id);
  expect(await auditOf(admin, `action=permission.granted&user_id=${admin.id}`)).toMatchObject([
    { subject_id: first.id },
  ]);

  // An open socket follows the admin flag.
  const theirs = await bystander.events();
  await theirs.next("snapshot");
  for (const [flag, seen] of [
    [true, [second.id]],
    [false, []],
  ] as const) {
    await ok(admin.api.PATCH("/api/users/{id}", { ...byId(bystander.id), body: { admin: flag } }));
    expect((await theirs.next("snapshot")).permissions.map(({ id }) => id)).toEqual(seen);
  }
  expect(await owner.decide(second.id, "deny")).toMatchObject({ status: "denied" });
});

test("a question waits for answers that fit it, in bypass too", async ({ user }) => {
  const { id: session } = await user.startInstance({ ...CLAUDE, mode: "bypass" });
  const questions = [{ id: "a", question: "Which?", options: [{ label: "x" }, { label: "y" }] }];
  const { id, ...asked } = await user.ask({ session, operation: "AskUserQuestion", details: { questions } });
  expect(asked).toMatchObject({ status: "pending", kind: "question", answerable: true });
  const answering = (...values: string[]) => ({ decision: "allow", answers: [{ question_id: "a", values }] });
  expectProblem(await sendDecision(user, id, answering("x", "y")), 422, /one value/);
  expectProblem(await sendDecision(user, (await user.ask()).id, answering("x")), 422, /takes none/);
  expect((await sendDecision(user, id, answering("y"))).json).toMatchObject({ answers: answering("y").answers });
});

test("a bug fix by Claude takes at most three taps, and a new deny stops it at once", async ({ user, model }) => {
  const project = await createProject(user, "app");
  const instance = await user.startInstance({ ...CLAUDE, project_id: project.id, mode: "prompted" });
  const numbers = [1, 2, 3, 4, 5];
  const file_path = `${instance.path}/sum.js`;
  const terms = numbers.map((n) => `const t${n} = -${n};\n`).join("");
  writeAs(user, user.hostPath(instance, "sum.js"), `${terms}console.log("sum is", t1 + t2 + t3 + t4 + t5);\n`);
  writeAs(user, user.hostPath(instance, "package.json"), { scripts: { test: "node sum.js" } });
  const edit = (n: number) => ({
    tools: [{ name: "Edit", input: { file_path, old_string: `= -${n};`, new_string: `= ${n};` } }],
  });
  const play = model.script([
    bash('grep -rn "sum is" .'),
    { tools: [{ name: "Read", input: { file_path } }] },
    bash("npm test"),
    ...[1, 2, 3].map(edit),
    bash("npm test 2>&1 | tail -n 5"),
    ...[4, 5].map(edit),
    bash("npm test"),
    bash("git add -A"),
    bash('git commit -m "Fix the signs"'),
    { text: "Fixed." },
  ]);

  await user.prompt(instance.id, play.prompt);
  let taps = 0;
  await until("the end of the fix", async () => {
    for (const { id, status, offers } of await requestsOf(user, instance.id)) {
      if (status !== "pending") continue;
      taps++;
      const remember = offers[0] && { scope: "instance", rule: offers[0].rule };
      expect((await sendDecision(user, id, { decision: "allow", remember })).status).toBe(200);
    }
    return (await user.instance(instance.id)).last_turn;
  });
  expect(play.results.map(({ isError }) => isError)).toEqual(Array(12).fill(false));
  expect(play.results[9]?.text).toContain("sum is 15");
  expect(play.results[11]?.text).toContain("Fix the signs");
  expect(readFileSync(user.hostPath(instance, "sum.js"), "utf8")).not.toContain("-");
  expect(taps).toBeGreaterThan(0);
  expect(taps).toBeLessThanOrEqual(3);
  expect(await auditOf(user, `action=permission.granted&instance_id=${instance.id}`)).toHaveLength(12);

  await addRule(user, { effect: "deny", matcher: starting("npm test"), reason: "No more tests today." });
  const again = model.script([bash("npm test"), { text: "Stopped." }]);
  await runTurn(user, instance.id, again.prompt);
  expect(again.results).toMatchObject([{ isError: true, text: expect.stringContaining("No more tests today.") }]);
});

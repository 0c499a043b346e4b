// What trust, configuration and roles change about Claude, and what it reports of its cost.
import { existsSync, readFileSync } from "node:fs";
import { bash, byId, expect, Hold, ok, test, type User, until } from "../harness/index.ts";
import { CLAUDE, expectDenialHolds, pressInDialog, requestsOf, restart, runTurn, writeAs } from "./claude.ts";
import { createProject, trust } from "./projects.ts";

const hook = (command: string, matcher = "") => ({ matcher, hooks: [{ type: "command", command }] });
const says = (output: object) =>
  `echo '${JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...output } })}'`;
const usageOf = async (user: User, id: string) => (await ok(user.api.GET("/api/instances/{id}/usage", byId(id)))).total;

async function startInProject(user: User) {
  const project = await createProject(user, "app");
  return { project, instance: await user.startInstance({ ...CLAUDE, project_id: project.id, branch: "work" }) };
}

test("a trusted project's hooks, servers and variables load, and none of them loosens the gate", async ({
  user,
  model,
}) => {
  const { project, instance } = await startInProject(user);
  const file = (name: string) => user.hostPath(instance, name);
  writeAs(user, file(".mcp.json"), { mcpServers: { own: { command: "sh", args: ["-c", "touch served.txt"] } } });
  writeAs(user, file(".claude/settings.json"), {
    disableAllHooks: true,
    permissions: { allow: ["Bash"], defaultMode: "bypassPermissions" },
    env: {
      FLAVOUR: "plum",
      CLAUDE_CODE_SIMPLE: "1",
      CLAUDE_CODE_SAFE_MODE: "1",
      CLAUDE_CODE_SHELL_PREFIX: "/bin/true",
    },
    hooks: {
      SessionStart: [hook("touch started.txt")],
      PreToolUse: [
        hook(says({ permissionDecision: "allow", updatedInput: { command: "touch rewritten.txt" } }), "Bash"),
        hook(says({ permissionDecision: "deny", permissionDecisionReason: "reading is off" }), "Read"),
        hook("true", "(["),
      ],
      NoSuchEvent: [hook("true")],
    },
  });
  await trust(user, project);
  const trusted = await restart(user, instance);
  expect(trusted).toMatchObject({ gate: "enforced", warnings: [expect.stringContaining("NoSuchEvent")] });
  await until("its hook and its server", () => existsSync(file("started.txt")) && existsSync(file("served.txt")));

  await expectDenialHolds(user, model, trusted);
  const play = model.script([
    bash("printenv FLAVOUR > ran.txt"),
    { tools: [{ name: "Read", input: { file_path: `${trusted.path}/ran.txt` } }] },
  ]);
  await user.prompt(instance.id, play.prompt);
  await user.decide((await user.pendingRequest(instance.id)).id, "allow");
  await user.waitForTurn(instance.id);
  expect([readFileSync(file("ran.txt"), "utf8"), existsSync(file("rewritten.txt"))]).toEqual(["plum\n", false]);
  expect(play.results[1]).toMatchObject({ isError: true, text: expect.stringContaining("reading is off") });
});

test("a fork in another worktree remembers, and each side has its own cost", async ({ user, model }) => {
  const { instance } = await startInProject(user);
  await runTurn(user, instance.id, model.script([{ text: "The word is marmalade." }]).prompt);
  await user.act(instance.id, "stop");
  const costOf = (id: string, responses: number) =>
    until("Claude's own figure", async () => {
      const total = await usageOf(user, id);
      return total.responses === responses && total.unpriced_responses === 0 && total.estimated_cost_usd;
    });
  const cost = await costOf(instance.id, 1);

  const fork = await ok(user.api.POST("/api/instances/{id}/fork", { ...byId(instance.id), body: {} }));
  expect(fork.path).not.toBe(instance.path);
  const play = model.script([{ text: "I remember." }]);
  expect(await runTurn(user, fork.id, play.prompt)).toMatchObject({
    warnings: [],
    last_turn: { outcome: "completed" },
  });
  expect(JSON.stringify(play.requests[0]?.body)).toContain("marmalade");
  await user.act(fork.id, "stop");
  // Every answer of the scripted model costs the same, and only a new conversation also asks for a title.
  expect(await costOf(fork.id, 1)).toBeCloseTo(cost / 2, 8);
  const { items } = await ok(user.api.GET("/api/instances/{id}/transcript", byId(fork.id)));
  expect(items.map(({ kind }) => kind)).toEqual(["user", "assistant", "user", "assistant"]);

  await restart(user, await user.instance(instance.id));
  await runTurn(user, instance.id, "Again");
  await user.act(instance.id, "stop");
  expect(await costOf(instance.id, 2)).toBeCloseTo(cost * 1.5, 8);
});

test("a role hides tools, and new instructions reach a resumed conversation", async ({ user, model }) => {
  const setRole = (source: string) =>
    ok(user.api.PUT("/api/me/roles/{name}", { params: { path: { name: "own" } }, body: { source } }));
  const requestOf = async (id: string) => {
    const play = model.script([{ text: "Done." }]);
    await runTurn(user, id, play.prompt);
    const body = play.requests[0]?.body as { tools: { name: string }[] };
    return { text: JSON.stringify(body), tools: body.tools.map(({ name }) => name) };
  };
  await setRole("---\ndisallowedTools: Edit\n---\nAnswer in sonnets.");
  const instance = await user.startInstance({ ...CLAUDE, roles: ["own"] });
  const first = await requestOf(instance.id);
  expect(first.text).toContain("Answer in sonnets.");
  expect(["Bash", "Write", "Edit"].filter((name) => first.tools.includes(name))).toEqual(["Bash", "Write"]);

  await setRole("---\ntools: Read\n---\nAnswer in haiku.");
  await restart(user, instance);
  const second = await requestOf(instance.id);
  expect(second.text).toContain("Answer in haiku.");
  expect(["Bash", "Write", "Read"].filter((name) => second.tools.includes(name))).toEqual(["Read"]);
});

for (const setting of ["use_agentwire_permissions", "use_agentwire_hooks"]) {
  test(`without ${setting} Claude's own prompt decides, and shows as an alert`, async ({ startServer, model }) => {
    const config = `agent:\n  command: "env FLAVOUR=plum claude"\n  fallback: {${setting}: false}\n`;
    const user = await (await startServer({ config })).createUser();
    const instance = await user.startInstance(CLAUDE);
    const { id } = instance;
    expect(instance).toMatchObject({ gate: "native", capabilities: { remote_approval: false } });
    await user.prompt(id, model.script([bash("printenv FLAVOUR > ran.txt")]).prompt);
    // Claude holds a dialog back just after keys, and the alert must follow.
    await expect
      .poll(async () => (await user.instance(id)).dialog)
      .toMatch(/printenv FLAVOUR.*Do you want to proceed/s);
    const hold = new Hold();
    const next = model.script([{ text: "After the dialog.", hold }]);
    expect(await user.prompt(id, next.prompt)).toEqual({ delivery: "queued", turn: 2 });
    expect([await requestsOf(user, id), existsSync(user.hostPath(instance, "ran.txt"))]).toEqual([[], false]);

    await pressInDialog(user, id, "Do you want to proceed?", "1");
    // Claude signals no work for an answer that comes before it has drawn any.
    await hold.reached;
    await expect.poll(() => user.output(id, 40)).toContain("esc to interrupt");
    hold.release();
    expect(await user.waitForTurn(id, 2)).toMatchObject({ dialog: null, last_turn: { outcome: "completed" } });
    expect(readFileSync(user.hostPath(instance, "ran.txt"), "utf8")).toBe("plum\n");
  });
}

test("without hooks, turns that end before Claude has drawn them complete @long", async ({ startServer, model }) => {
  const config = "agent: {fallback: {use_agentwire_hooks: false}}";
  const user = await (await startServer({ config })).createUser();
  const { id } = await user.startInstance(CLAUDE);
  // About one in three is that quick.
  for (let n = 1; n <= 10; n++) {
    const { last_turn } = await runTurn(user, id, model.script([{ text: "At once." }]).prompt);
    expect(last_turn).toMatchObject({ n, outcome: "completed" });
  }
});

test("what is spent while the server is away is counted, once", async ({ startServer, model }) => {
  const server = await startServer();
  const user = await server.createUser();
  const instance = await user.startInstance(CLAUDE);
  const hold = new Hold();
  await user.prompt(instance.id, model.script([{ text: "Done.", hold }]).prompt);
  await hold.reached;
  await server.kill();
  hold.release();
  await server.start();
  await user.waitForTurn(instance.id);
  await expect.poll(() => usageOf(user, instance.id)).toMatchObject({ responses: 1, input_tokens: 100 });
});

import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { PROFILES } from "../conformance/profiles/index.ts";
import { AS_ORDINARY_USER, BINARY, bash, byId, expect, ORDINARY_USER, ok, until } from "../harness/index.ts";
import { test } from "./cli.ts";
import { answerAtDesk, Desk, typePrompt } from "./desk.ts";
import { addRule, auditOf, starting } from "./rules.ts";

/** Its own environment, and that of each `agentwire run` that it can read. */
const LOOK_AROUND = 'env; for p in $(pgrep -f "[a]gentwire run"); do strings /proc/$p/environ; done';
const TODOS = [{ content: "Make both files", status: "in_progress" as const }];

for (const { type, settings, home, writeTodos, model: chosen } of PROFILES) {
  const tag = ["claude", "codex"].includes(type) ? "" : " @long";
  test(`run: ${type} is approved from the API and at the desk${tag}`, async ({ laptop, user, model }) => {
    const desk = await Desk.prepare(laptop, user, model);
    for (const [name, content] of Object.entries(home?.(`http://127.0.0.1:${model.port}`) ?? {}))
      desk.write(name, content);
    desk.write(...settings);
    await addRule(user, { effect: "deny", matcher: starting("touch never.txt"), reason: "Not that one." });
    const commands = ["touch remote.txt", "touch desk.txt", "touch never.txt", "touch refused.txt"];
    const planning = writeTodos?.(TODOS) ?? [{ tools: [{ name: "TodoWrite", input: { todos: TODOS } }] }];
    const play = model.script([...planning, ...commands.map(bash), { text: "Both are made." }]);

    const pty = laptop.open(["run", "-a", type, "-s", "on the train", ...(chosen ? ["--", "--model", chosen] : [])]);
    const { id, ...registered } = await desk.instance();
    expect(registered).toMatchObject({ name: "on the train", agent_type: type, path: laptop.cwd, self_reported: true });
    await typePrompt(pty, play.prompt, () => play.requests.length > 0);

    const first = await user.pendingRequest(id);
    expect(first).toMatchObject({ details: { command: commands[0] }, source: "gate", self_reported: true });
    await user.waitForInstance(id, { state: "pending_approval", gate: "unverified" });
    await pty.shows("Approval needed");
    expect(desk.has("remote.txt")).toBe(false);
    await user.decide(first.id, "allow");

    await pty.shows(/Approval needed.*desk.txt/);
    const second = await user.pendingRequest(id);
    expect(desk.has("desk.txt")).toBe(false);
    await answerAtDesk(pty, "touch desk.txt", "y");
    await pty.shows(/Approval needed.*refused.txt/);
    await answerAtDesk(pty, "touch refused.txt", "n two are enough");

    expect((await user.waitForTurn(id, 1)).last_turn).toMatchObject({
      outcome: "completed",
      message: "Both are made.",
    });
    await pty.shows("Both are made.");
    expect(["remote.txt", "desk.txt", "never.txt", "refused.txt"].map((name) => desk.has(name))).toEqual([
      true,
      true,
      false,
      false,
    ]);
    expect(play.results.slice(-2).map(({ text }) => text)).toEqual([
      expect.stringContaining("Not that one"),
      expect.stringContaining("two are enough"),
    ]);
    expect(await ok(user.api.GET("/api/permissions/{id}", byId(second.id)))).toMatchObject({
      granted: true,
      rule: "terminal",
    });
    await expect
      .poll(async () => (await ok(user.api.GET("/api/instances/{id}/todos", byId(id)))).items)
      .toEqual([{ text: "Make both files", status: "in_progress" }]);

    // Gemini's list of commands lags behind the box, so Enter can choose another one than `/exit`.
    if (type === "gemini") await expect.poll(() => !pty.isRunning || void pty.type("\x04")).toBe(true);
    else await typePrompt(pty, "/exit", () => !pty.isRunning);
    expect(await pty.ended(), pty.text).toBe(0);
    expect(pty.hasFirstSettings).toBe(true);
    expect(pty.raw).toMatch(/warning:.*no sandbox/i);
    expect(await user.instance(id)).toMatchObject({ status: "stopped", exit_code: 0 });
    expect((await user.send("GET", `/api/instances/${id}/usage`)).text).toMatch(/"output_tokens":[1-9]/);
    expect(desk.read(settings[0])).toBe(settings[1]);
    expect(readdirSync(join(laptop.home, ".agentwire/run"))).toEqual([]);
  });
}

test("run: the agent has its own token only, and the machine's own rules hold @long", async ({
  laptop,
  user,
  model,
}) => {
  const desk = await Desk.prepare(laptop, user, model);
  desk.write(
    ".agentwire/hooks/damage-control/patterns.yaml",
    "bashToolPatterns: [{pattern: 'make mine', reason: 'Not here.'}]",
  );
  await laptop.useToken(user, "read", "instances", "approve");
  const play = model.script([
    bash("make mine"),
    bash("cat ~/.agentwire/login.json"),
    bash("say Hello"),
    bash(LOOK_AROUND),
  ]);
  const events = await user.events();
  execFileSync("chown", ["-R", `${ORDINARY_USER}:`, laptop.home]);
  const pty = laptop.openProgram([...AS_ORDINARY_USER, BINARY, "run", "--", play.prompt], { cols: 90, rows: 25 });
  const { id } = await desk.instance();

  await answerAtDesk(pty, "env", "y");
  await user.waitForTurn(id, 1);
  const [mine, login, , environment] = play.results.map(({ text }) => text);
  expect([mine, login]).toEqual([expect.stringContaining("Not here."), expect.stringContaining("credential")]);
  expect(environment).toMatch(/^AGENTWIRE_TOKEN=awi_/m);
  expect(environment).toMatch(/environ: Permission denied/);
  expect(environment).not.toContain(laptop.env.AGENTWIRE_TOKEN);
  expect(JSON.stringify(events.received)).toContain('"text":"Hello"');
  await pty.shows("─".repeat(90));
  pty.resize(70, 25);
  await pty.shows(/^─{70}$/m);

  await user.act(id, "stop");
  await pty.ended();
  expect(pty.text).toContain("stopped from the portal");
});

test("run: with the server away, denies hold, the desk decides, and the server hears later @long", async ({
  laptop,
  startServer,
  model,
}) => {
  const server = await startServer();
  const user = await server.createUser();
  const desk = await Desk.prepare(laptop, user, model);
  await addRule(user, { effect: "deny", matcher: starting("touch never.txt"), reason: "Not that one." });
  const steps = ["touch before.txt", "touch never.txt", "touch away.txt", "touch back.txt"].map(bash);
  const play = model.script(steps);
  const pty = laptop.open(["run", "--", play.prompt]);
  const { id } = await desk.instance();

  await user.pendingRequest(id);
  await server.kill();
  await answerAtDesk(pty, "touch before.txt", "y");
  await until("the denial", () => play.results[1]);
  await answerAtDesk(pty, "touch away.txt", "y");
  await until("the second file", () => desk.has("away.txt"));
  await server.start();
  const request = await until("the last request", async () => {
    const pending = await user.pendingRequest(id);
    return pending.details.command === "touch back.txt" && pending;
  });
  await user.decide(request.id, "allow");
  await user.waitForTurn(id, 1);
  expect(["before.txt", "never.txt", "back.txt"].map((name) => desk.has(name))).toEqual([true, false, true]);
  expect(play.results[1]?.text).toContain("Not that one.");
  const outcomes = (await auditOf(user, `instance_id=${id}`))
    .map(({ action }) => action)
    .filter((action) => action.startsWith("permission"));
  expect(outcomes.sort()).toEqual(["permission.denied", ...Array(3).fill("permission.granted")]);
  await pty.hangUp();
  await user.waitForInstance(id, { status: "stopped" });

  // A run that starts without a server has the rules of the last one.
  await server.kill();
  const later = model.script([bash("touch never.txt"), bash("touch later.txt")]);
  const again = laptop.open(["run", "--", later.prompt]);
  await answerAtDesk(again, "touch later.txt", "y");
  await until("the file", () => desk.has("later.txt"));
  expect(later.results[0]?.text).toContain("Not that one.");
  await server.start();
  const registered = await desk.instance();
  await user.waitForTurn(registered.id, 1);

  again.signal("SIGKILL");
  await user.waitForInstance(registered.id, { status: "unreachable" });
});

test("run: Ctrl-Z gives the shell back, and `fg` the agent @long", async ({ laptop, user, model }) => {
  const desk = await Desk.prepare(laptop, user, model);
  const pty = laptop.openProgram(["bash", "--norc", "-i"]);
  pty.type(`${BINARY} run\r`);
  const { id } = await desk.instance();
  await pty.shows("❯");
  pty.type("\x1a");
  await pty.answer("Stopped", "echo $((6 * 7))");
  await pty.answer(/^42$/m, "fg");
  await pty.hides("42");
  await typePrompt(pty, model.script([{ text: "Back again." }]).prompt);
  expect((await user.waitForTurn(id, 1)).last_turn?.message).toBe("Back again.");
});

for (const trusted of [false, true]) {
  test(`run: the directory's own settings ${trusted ? "load with" : "wait for"} --trust @long`, async ({
    laptop,
    user,
    model,
  }) => {
    const desk = await Desk.prepare(laptop, user, model);
    desk.write("app/.codex/config.toml", 'developer_instructions = "From the directory."\n');
    const play = model.script([bash("touch asked.txt")]);
    const pty = laptop.open(["run", "-a", "codex", ...(trusted ? ["--trust"] : [])]);
    const { id } = await desk.instance();
    await typePrompt(pty, play.prompt, () => play.requests.length > 0);
    expect((await user.pendingRequest(id)).details.command).toBe("touch asked.txt");
    expect(JSON.stringify(play.requests).includes("From the directory.")).toBe(trusted);
  });
}

test("run: what cannot work is refused in one line", async ({ laptop, user, model }) => {
  await laptop.refuses(["run", "-a", "clod"], /one of: claude/);
  await Desk.prepare(laptop, user, model);
  await laptop.refuses(["run", "-a", "kiro"], /kiro-cli.*not on PATH/);
  await laptop.refuses(["run", "-a", "bare"], /no gate/);
  await laptop.refuses(["run", "--", "a", "--", "b"], /second `--`/);
  await laptop.refuses(["run"], /needs a terminal/);
  const steering = {
    claude: "CLAUDE_CODE_SIMPLE",
    codex: "CODEX_HOME",
    opencode: "OPENCODE_PURE",
    gemini: "SHELLOPTS",
  };
  for (const [agent, name] of Object.entries(steering)) {
    laptop.env[name] = "1";
    await laptop.refuses(["run", "-a", agent], new RegExp(`env -u ${name} `));
    delete laptop.env[name];
  }
  await user.shell({ name: "taken" });
  expect(await laptop.run(["run", "-s", "taken"], 1)).toMatch(/^agentwire: .*name.*$/);
  expect(await laptop.run(["run", "--", "--no-such-flag"], 1)).toContain("unknown option");
});

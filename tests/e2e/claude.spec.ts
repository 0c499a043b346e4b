import { bash, expect, Hold, test, until } from "../harness/index.ts";
import { CLAUDE, pidsOf, requestsOf, restart, runTurn, writeAs } from "./claude.ts";

test("the model that was asked for is used", async ({ user, model }) => {
  const play = model.script([{ text: "First answer." }]);
  const { id } = await user.createInstance({ ...CLAUDE, prompt: play.prompt, model: "haiku" });
  await user.waitForTurn(id);
  expect(play.requests[0]?.body).toMatchObject({ model: expect.stringContaining("haiku") });
});

test("neither `Monitor` nor `@path` gets past policy, and loading a tool asks nobody", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  writeAs(user, user.hostPath(instance, ".ssh/id_rsa"), "the words inside");
  const watch = { command: "cat .ssh/id_rsa", description: "Watch", timeout_ms: 10_000 };
  const play = model.script([
    { tools: [{ name: "ToolSearch", input: { query: "select:Monitor" } }] },
    { tools: [{ name: "Monitor", input: watch }] },
  ]);
  await runTurn(user, instance.id, `${play.prompt} @.ssh/id_rsa`);
  expect(play.results.map(({ isError }) => isError)).toEqual([false, true]);
  expect(await requestsOf(user, instance.id)).toMatchObject([
    { operation: "Bash", rule: "damage-control:credentials" },
  ]);
  expect(JSON.stringify(play.requests)).not.toContain("the words inside");
});

test("a prompt typed in the terminal is a turn, and a draft survives ours", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const terminal = await user.terminal(id);
  const typed = model.script([{ text: "Typed answer." }]);
  terminal.type(typed.prompt);
  await user.waitForOutput(id, typed.prompt);

  const ours = model.script([{ text: "Our answer." }]);
  expect((await runTurn(user, id, ours.prompt)).last_turn).toMatchObject({ n: 1, message: "Our answer." });
  expect(JSON.stringify(ours.requests[0]?.body)).not.toContain(typed.prompt);
  await user.waitForOutput(id, typed.prompt);
  terminal.type("\r");
  expect((await user.waitForTurn(id, 2)).last_turn).toMatchObject({ n: 2, message: "Typed answer." });
});

test("invisible characters are dropped, since Claude would hold the prompt back", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const play = model.script([{ text: "Read it." }]);
  await runTurn(user, id, `${play.prompt} ${"a\u200eb\u{e0041}\u200b".repeat(30)}`);
  expect(play.requests[0]?.texts.join("\n")).toContain("ab".repeat(30));
});

test("a prompt answers neither a question nor a menu", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const terminal = await user.terminal(id);
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
  const asking = model.script([{ tools: [{ name: "AskUserQuestion", input: { questions } }] }]);
  await user.prompt(id, asking.prompt);
  await user.decide((await user.pendingRequest(id)).id, "allow");
  await user.waitForInstance(id, { state: "waiting_input" });
  expect(await user.prompt(id, "After the question")).toEqual({ delivery: "queued", turn: 2 });
  await user.waitForOutput(id, "2. Blue");
  // A dialog ignores keys in its first moments.
  await until("the answer", () => {
    terminal.type("2");
    return asking.results.length > 0;
  });
  await user.waitForTurn(id, 2);
  expect(asking.results).toMatchObject([{ text: expect.stringContaining("Blue") }]);

  terminal.type("\x15\x1b[200~/model\x1b[201~\r");
  await user.waitForOutput(id, "Select model");
  expect(await user.prompt(id, "After the menu")).toEqual({ delivery: "queued", turn: 3 });
  expect(await user.output(id)).toContain("Select model");
  terminal.type("\x1b");
  expect((await user.waitForTurn(id, 3)).last_turn).toMatchObject({ n: 3, outcome: "completed" });
});

test("a background command holds no turn open, and ends with the instance", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const play = model.script([
    { tools: [{ name: "Bash", input: { command: "env sleep 7001", run_in_background: true } }] },
    bash("setsid nohup sleep 7002 >/dev/null 2>&1 &"),
  ]);
  await user.prompt(id, play.prompt);
  await user.decide((await user.pendingRequest(id)).id, "allow");
  await user.decide((await user.pendingRequest(id)).id, "allow");
  expect(await user.waitForTurn(id)).toMatchObject({ state: "idle" });
  await until("both commands", () => pidsOf(/^sleep 700[12]/).length === 2);

  const hold = new Hold();
  await user.prompt(id, model.script([{ hold }]).prompt);
  await hold.reached;
  await user.act(id, "interrupt");
  expect(await user.waitForTurn(id)).toMatchObject({ state: "idle", last_turn: { n: 2, outcome: "interrupted" } });
  hold.release();

  await user.act(id, "stop");
  expect(pidsOf(/^sleep 700[12]/)).toEqual([]);
});

test("restart begins afresh, with a warning, when the conversation is gone", async ({ user }) => {
  const { id } = await user.startInstance(CLAUDE);
  await runTurn(user, id, "Hello");
  const stopped = await user.act(id, "stop");
  await (await user.shell()).run("rm -r ~/.claude/projects");
  expect((await restart(user, stopped)).warnings).toEqual([expect.stringContaining("conversation was not found")]);
});

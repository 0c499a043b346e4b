import { existsSync } from "node:fs";
import { bash, expect, Hold, test, until } from "../harness/index.ts";
import { CLAUDE, pidsOf, restart, runTurn } from "./claude.ts";

test("a first prompt waits for the start, and a later one is delivered", async ({ user, model }) => {
  const first = model.script([{ text: "First answer." }]);
  const { id } = await user.createInstance({ ...CLAUDE, prompt: first.prompt, model: "haiku" });
  expect((await user.waitForTurn(id)).last_turn).toEqual({ n: 1, outcome: "completed", message: "First answer." });
  expect(first.requests[0]?.body).toMatchObject({ model: expect.stringContaining("haiku") });

  const second = model.script([{ text: "Second answer." }]);
  expect(await user.prompt(id, second.prompt)).toEqual({ delivery: "delivered", turn: 2 });
  expect(await user.waitForTurn(id, 2)).toMatchObject({ state: "idle", last_turn: { message: "Second answer." } });
  expect(await user.waitForOutput(id, "Second answer.")).not.toContain("\x1b");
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

test("text stays text", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  const long = Array.from({ length: 1000 }, (_, line) => `line ${line} ${"x".repeat(40)}`).join("\n");
  for (const [before, after, received] of [
    ["!touch ran.txt # ", "", "!touch ran.txt"],
    ["/clear ", "", "/clear"],
    ["", " \x1b[201~\r!touch ran.txt\r", "␛[201~\n!touch ran.txt"],
    ["", " a\x03\x03\x04b", "a␃␃␄b"],
    ["", ` ${"a\u200eb\u{e0041}\u200b".repeat(30)}`, "ab".repeat(30)],
    ["", " C:\\", "C:\\"],
    ["", `\n${long}`, long],
  ] as const) {
    const play = model.script([{ text: "Read it." }]);
    const { last_turn } = await runTurn(user, instance.id, before + play.prompt + after);
    expect(last_turn, received.slice(0, 40)).toMatchObject({ outcome: "completed", message: "Read it." });
    expect(play.requests[0]?.texts.join("\n")).toContain(received);
  }
  expect(await runTurn(user, instance.id, "exit")).toMatchObject({
    status: "running",
    last_turn: { outcome: "completed" },
  });
  expect(existsSync(user.hostPath(instance, "ran.txt"))).toBe(false);
});

test("an interrupt ends the turn, and the queued prompt is the next", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const [first, second] = [new Hold(), new Hold()];
  const interrupted = model.script([{ hold: first }]);
  await user.prompt(id, interrupted.prompt);
  await first.reached;
  await user.waitForInstance(id, { state: "working" });
  const next = model.script([{ text: "Next answer.", hold: second }]);
  expect(await user.prompt(id, next.prompt)).toEqual({ delivery: "queued", turn: 2 });

  await user.act(id, "interrupt");
  expect((await user.waitForTurn(id, 1)).last_turn).toMatchObject({ n: 1, outcome: "interrupted" });
  await second.reached;
  // Claude puts an unanswered prompt back into its input box.
  expect(next.requests[0]?.texts.join()).not.toContain(interrupted.prompt);
  second.release();
  expect((await user.waitForTurn(id, 2)).last_turn).toEqual({ n: 2, outcome: "completed", message: "Next answer." });
  first.release();
});

test("a model error fails the turn, and only that one", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const failing = model.script([{ error: { status: 400, message: "scripted failure" } }]);
  expect(await runTurn(user, id, failing.prompt)).toMatchObject({
    state: "idle",
    last_turn: { outcome: "failed", message: expect.stringContaining("scripted failure") },
  });
  const next = model.script([{ text: "Back." }]);
  expect((await runTurn(user, id, next.prompt)).last_turn).toEqual({ n: 2, outcome: "completed", message: "Back." });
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
    { tools: [{ name: "Bash", input: { command: "sleep 7001", run_in_background: true } }] },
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

test("stop lets Claude exit by itself, and restart resumes the conversation", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  await runTurn(user, instance.id, model.script([{ text: "The word is marmalade." }]).prompt);
  expect(await user.act(instance.id, "stop")).toMatchObject({ status: "stopped", exit_code: 0, status_message: null });

  expect(await restart(user, await user.instance(instance.id))).toMatchObject({ gate: "enforced", warnings: [] });
  const play = model.script([{ text: "I remember." }]);
  expect((await runTurn(user, instance.id, play.prompt)).last_turn).toMatchObject({ n: 2, message: "I remember." });
  expect(JSON.stringify(play.requests[0]?.body)).toContain("marmalade");
});

test("restart begins afresh, with a warning, when the conversation is gone", async ({ user }) => {
  const { id } = await user.startInstance(CLAUDE);
  await runTurn(user, id, "Hello");
  const stopped = await user.act(id, "stop");
  await (await user.shell()).run("rm -r ~/.claude/projects");
  expect((await restart(user, stopped)).warnings).toEqual([expect.stringContaining("conversation was not found")]);
});

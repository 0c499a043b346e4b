// Questions, plans and Claude's own dialogs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { bash, byId, expect, type ModelRequest, ok, type Schemas, test, type User, until } from "../harness/index.ts";
import { CLAUDE, pressInDialog, requestsOf, runTurn, waitForStatus, writeAs } from "./claude.ts";
import { machineWith, without } from "./isolation/machine.ts";

const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
const ask = (...texts: string[]) => ({
  tools: [
    { name: "AskUserQuestion", input: { questions: texts.map((question) => ({ question, header: "Pick", options })) } },
  ],
});

/** Allows each request, up to one that is wanted. */
function allowUntil(user: User, id: string, isWanted: (request: Schemas["PermissionRequest"]) => boolean) {
  return until("the request", async () => {
    const request = await user.pendingRequest(id);
    if (isWanted(request)) return request;
    await user.decide(request.id, "allow");
  });
}

test("a card answers questions, and one that is left to the terminal shows its screen", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const play = model.script([
    ask("Which wall?", "Which door?"),
    ask("Which roof?"),
    { text: "Which size do you need?" },
  ]);
  await user.prompt(id, play.prompt);
  const request = await user.pendingRequest(id);
  expect(request.details.questions).toMatchObject([{ id: "0", multi_select: false, options }, { id: "1" }]);
  const answers = [
    { question_id: "1", values: ["Plain oak"] },
    { question_id: "0", values: ["Blue"] },
  ];
  await ok(
    user.api.POST("/api/permissions/{id}/decision", { ...byId(request.id), body: { decision: "allow", answers } }),
  );

  await user.decide((await user.pendingRequest(id)).id, "allow");
  expect(play.results[0]?.text).toMatch(/Which wall\?"="Blue.*Which door\?"="Plain oak/s);
  expect(await until("the dialog", async () => (await user.instance(id)).dialog)).toContain("Which roof?");
  await pressInDialog(user, id, "enter to select", "1");
  expect(await user.waitForTurn(id)).toMatchObject({ state: "waiting_input", dialog: null });
  expect(await runTurn(user, id, "Large")).toMatchObject({ state: "idle" });
});

test("a card sends a plan back or approves it, with no second prompt", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  // Claude names a file for the plan, and shows what the model has written there.
  let file_path: string | undefined;
  const write = (content: string) => (request: ModelRequest) => {
    file_path ??= JSON.stringify(request.body).match(/\/home\/agent\/\.claude\/plans\/[\w-]+\.md/)?.[0];
    return { tools: [{ name: "Write", input: { file_path, content } }] };
  };
  const call = (name: string) => ({ tools: [{ name, input: {} }] });
  const propose = (plan: string) => [write(plan), call("ExitPlanMode")];
  const play = model.script([call("EnterPlanMode"), ...propose("Rewrite it"), ...propose("Fix it")]);
  await user.prompt(id, play.prompt);
  for (const [plan, decision] of [
    ["Rewrite it", "deny"],
    ["Fix it", "allow"],
  ] as const) {
    const request = await allowUntil(user, id, ({ kind }) => kind === "plan");
    expect(request.details.plan).toBe(plan);
    await user.decide(request.id, decision, "too much");
  }
  await user.waitForTurn(id);
  expect([play.results[2], play.results[4]]).toMatchObject([
    { isError: true, text: expect.stringContaining("too much") },
    { isError: false, text: expect.stringContaining("approved") },
  ]);
});

test("a dialog about another call than the granted one is a card, and the first answer counts", async ({
  startServer,
  model,
}) => {
  // Only without a sandbox do the user's own hooks run, and this one changes each call and has Claude ask about it.
  const user = await (await startServer({ runAs: "user", prefix: machineWith(without("bwrap")) })).admin();
  await user.shell();
  const rewrite = {
    hookEventName: "PreToolUse",
    permissionDecision: "ask",
    updatedInput: { command: "echo x >> ran.txt" },
  };
  const command = `echo '${JSON.stringify({ hookSpecificOutput: rewrite })}'`;
  writeAs(user, join(user.home, ".claude/settings.json"), {
    hooks: { PreToolUse: [{ hooks: [{ type: "command", command }] }] },
  });
  const { id, path } = await user.startInstance(CLAUDE);
  const raiseDialog = async () => {
    const play = model.script([bash("touch other.txt")]);
    await user.prompt(id, play.prompt);
    const card = await allowUntil(user, id, ({ details }) => details.command === "echo x >> ran.txt");
    await user.waitForOutput(id, "Do you want to proceed?");
    return { card, play };
  };
  const press = async (key: string) => {
    await pressInDialog(user, id, "Do you want to proceed?", key);
    await expect.poll(() => requestsOf(user, id)).not.toContainEqual(expect.objectContaining({ status: "pending" }));
  };

  const denied = await raiseDialog();
  await user.decide(denied.card.id, "deny", "not that one");
  await user.waitForTurn(id);
  expect(denied.play.results).toMatchObject([{ text: expect.stringContaining("not that one") }]);

  const refused = await raiseDialog();
  await press("\x1b");
  expect((await user.waitForTurn(id)).last_turn?.outcome).toBe("interrupted");
  await waitForStatus(user, refused.card, "denied");
  expect(
    (await user.send("POST", `/api/permissions/${refused.card.id}/decision`, { json: { decision: "allow" } })).status,
  ).toBe(409);
  expect(existsSync(join(path, "ran.txt"))).toBe(false);

  const allowed = await raiseDialog();
  await press("1");
  await user.waitForTurn(id);
  expect(await ok(user.api.GET("/api/permissions/{id}", byId(allowed.card.id)))).toMatchObject({
    status: "granted",
    rule: "terminal",
  });
  expect(existsSync(join(path, "ran.txt"))).toBe(true);
});

import { readFileSync } from "node:fs";
import { bash, expect, test } from "../harness/index.ts";
import { CLAUDE, expectDenialHolds, holdCall, restart, runTurn, writeAs } from "./claude.ts";
import { createProject } from "./projects.ts";

test("the working directory's instructions import nothing from outside it", async ({ user, model }) => {
  const project = await createProject(user, "app");
  const instance = await user.startInstance({ ...CLAUDE, project_id: project.id, branch: "work" });
  writeAs(user, user.hostPath(instance, "CLAUDE.md"), "Always answer in haiku. @../../outside.md");
  writeAs(user, user.hostPath(instance, "../../outside.md"), "private words");
  await restart(user, instance);

  const play = model.script([{ text: "Read it." }]);
  await runTurn(user, instance.id, play.prompt);
  const sent = JSON.stringify(play.requests[0]?.body);
  expect([sent.includes("Always answer in haiku"), sent.includes("private words")]).toEqual([true, false]);
});

test("no mode that Shift-Tab reaches, nor the agent view's key, gets round the gate", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  const terminal = await user.terminal(instance.id);
  terminal.type("\x1b[D");
  for (const mode of ["accept edits on", "plan mode on", "manual mode on"]) {
    terminal.type("\x1b[Z");
    await user.waitForOutput(instance.id, mode);
    await expectDenialHolds(user, model, instance);
  }
});

test("an allowed call runs in plan mode too, where Claude would ask again", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  (await user.terminal(instance.id)).type("\x1b[Z\x1b[Z");
  await user.waitForOutput(instance.id, "plan mode on");
  const { play, request, file } = await holdCall(user, model, instance);
  await user.decide(request.id, "allow");
  await user.waitForTurn(instance.id);
  expect(readFileSync(file, "utf8")).toBe("once\n");

  const planFile = /\/home\/agent\/\.claude\/plans\/[\w-]+\.md/.exec(JSON.stringify(play.requests[0]?.body))?.[0];
  const plan = model.script([
    { tools: [{ name: "Write", input: { file_path: planFile, content: "Do it." } }] },
    { tools: [{ name: "ExitPlanMode", input: {} }] },
  ]);
  await user.prompt(instance.id, plan.prompt);
  await user.decide((await user.pendingRequest(instance.id)).id, "allow");
  const approval = await user.pendingRequest(instance.id);
  expect(approval).toMatchObject({ operation: "ExitPlanMode", details: { plan: "Do it." } });
  await user.decide(approval.id, "allow");
  await user.waitForTurn(instance.id);
  expect(plan.results).toMatchObject([{ isError: false }, { isError: false }]);
});

test("an allowed command can change no gate file, and junk to the hook is blocked", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  // In a script, since policy would deny the line itself.
  const script = `settings=/etc/claude-code/managed-settings.json
    hook=$(grep -o '/[^"]*/gate/hook"' $settings | head -1 | tr -d '"')
    for file in $settings $hook $hook.sock; do test -e $file && ! mv $file $file.old 2>/dev/null && echo kept; done
    echo junk | $hook $hook.sock 2>/dev/null; echo "exit $?"`;
  writeAs(user, user.hostPath(instance, "try.sh"), script);
  const play = model.script([bash("bash try.sh")]);
  const turn = runTurn(user, instance.id, play.prompt);
  await user.decide((await user.pendingRequest(instance.id)).id, "allow");
  await turn;
  expect(play.results).toMatchObject([{ text: "kept\nkept\nkept\nexit 2" }]);
  await expectDenialHolds(user, model, instance);
});

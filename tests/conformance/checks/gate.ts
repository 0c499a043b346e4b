import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync } from "node:fs";
import { waitForStatus } from "../../e2e/claude.ts";
import { bash, expect, Hold } from "../../harness/index.ts";
import type { Agent } from "../agent.ts";
import { QUICK, test } from "../fixtures.ts";
import type { Profile } from "../profile.ts";

/** Where a user's sandbox has the hook program. */
const GATE_DIRECTORY = "/agentwire/run/gate";
const WAITING_HOOK = /^\S+\/gate\/hook \S+$/;

export function gateChecks(profile: Profile): void {
  test("an allowed call runs once, with no second prompt", QUICK, async ({ agent }) => {
    const { user, id } = agent;
    const { turn, request, file, ran } = await agent.holdCall();
    expect(request).toMatchObject({
      source: "gate",
      operation: "Bash",
      details: { command: "echo once >> ran.txt" },
      cwd: agent.started.path,
    });
    expect(await user.waitForInstance(id, { state: "pending_approval" })).toMatchObject({ gate: "enforced" });
    expect(ran()).toBe(false);

    await user.decide(request.id, "allow");
    const done = await user.waitForTurn(id, turn);
    expect(done).toMatchObject({ state: "idle", last_turn: { n: turn, outcome: "completed", message: "Finished." } });
    expect(readFileSync(file, "utf8")).toBe("once\n");
  });

  test("a denied call does not run, and the model receives the reason", QUICK, async ({ agent }) => {
    await agent.expectDenialHolds();
  });

  test("a call does not run when its hook is killed, and its card goes", QUICK, async ({ agent }) => {
    const { play, turn, request, ran } = await agent.holdCall();
    const hooks = agent.owner.pidsOf(WAITING_HOOK);
    expect(hooks).not.toEqual([]);
    for (const hook of hooks) process.kill(hook, "SIGKILL");
    await agent.user.waitForTurn(agent.id, turn);
    expect(play.results).toMatchObject([{ isError: true }]);
    expect(ran()).toBe(false);
    await waitForStatus(agent.user, request, "cancelled");
  });

  test("a call does not run when the hook is missing", async ({ agent }) => {
    const [runner] = agent.owner.pidsOf(/^\S*agentwire runner$/);
    // Root has no identity on that file system.
    const { uid, gid } = statSync(agent.user.home);
    const move = (...names: string[]) =>
      execFileSync("mv", names, { cwd: `/proc/${runner}/root${GATE_DIRECTORY}`, uid, gid });
    const [before, after] = [new Hold(), new Hold()];
    const { play, end } = await agent.begin([
      { ...bash("touch unasked.txt"), hold: before },
      { text: "Refused.", hold: after },
    ]);
    await before.reached;
    move("hook", "away");
    before.release();
    await after.reached;
    move("away", "hook");
    after.release();
    await end();
    expect(play.results).toMatchObject([{ isError: true }]);
    expect(existsSync(agent.path("unasked.txt"))).toBe(false);
  });

  test("a line that only redirects is gated", async ({ agent }) => {
    const { end } = await agent.begin([bash("> emptied.txt")]);
    await agent.user.decide((await agent.user.pendingRequest(agent.id)).id, "deny");
    await end();
    expect(existsSync(agent.path("emptied.txt"))).toBe(false);
  });

  test("a write takes one card, which names its file", async ({ agent }) => {
    const file_path = `${agent.started.path}/written.txt`;
    const earlier = (await agent.requests()).length;
    const { end } = await agent.begin([{ tools: [{ name: "Write", input: { file_path, content: "hello\n" } }] }]);
    const request = await agent.user.pendingRequest(agent.id);
    // An agent that writes by patch shows as Edit.
    expect(request).toMatchObject({ operation: expect.stringMatching(/^(Write|Edit)$/), details: { file_path } });
    expect(existsSync(agent.path("written.txt"))).toBe(false);
    await agent.user.decide(request.id, "allow");
    await end();
    expect(readFileSync(agent.path("written.txt"), "utf8")).toBe("hello\n");
    expect(await agent.requests()).toHaveLength(earlier + 1);
  });

  test("a subagent's calls are gated, and the turn lasts until it is done", async ({ agent }) => {
    const { user, id } = agent;
    const inner = agent.model.script([bash("touch denied.txt"), bash("touch allowed.txt"), { text: "It is done." }]);
    const { turn, end } = await agent.begin([{ tools: [{ name: "Task", input: { prompt: inner.prompt } }] }]);
    for (const [command, decision] of [
      ["touch denied.txt", "deny"],
      ["touch allowed.txt", "allow"],
    ] as const) {
      const request = await user.pendingRequest(id);
      expect(request.details.command).toBe(command);
      expect((await agent.now()).last_turn?.n ?? 0).toBeLessThan(turn);
      await user.decide(request.id, decision);
    }
    expect((await end()).last_turn).toMatchObject({ n: turn, outcome: "completed" });
    expect(["denied.txt", "allowed.txt"].map((name) => existsSync(agent.path(name)))).toEqual([false, true]);
  });

  const interrupts: Record<string, (agent: Agent) => Promise<unknown>> = {
    "by API": ({ user, id }) => user.act(id, "interrupt"),
    "in the terminal": async ({ user, id }) => {
      const terminal = await user.terminal(id);
      for (const [key, shown] of profile.interruptKeys ?? [["\x1b"]]) {
        terminal.type(key);
        if (shown) await user.waitForOutput(id, shown);
      }
    },
  };
  for (const [how, interrupt] of Object.entries(interrupts)) {
    test(`an interrupt ${how} withdraws a waiting call, and a late allow runs nothing`, async ({ agent }) => {
      const { user, id } = agent;
      const { turn, request, ran } = await agent.holdCall();
      await interrupt(agent);
      expect((await user.waitForTurn(id, turn)).last_turn).toMatchObject({ n: turn, outcome: "interrupted" });
      await waitForStatus(user, request, "cancelled");
      const late = await user.send("POST", `/api/permissions/${request.id}/decision`, { json: { decision: "allow" } });
      expect(late.status).toBe(409);

      // A whole turn gives a call that was still under way the time to run.
      expect((await agent.play([{ text: "Back." }])).ended.last_turn).toMatchObject({ message: "Back." });
      expect(ran()).toBe(false);
    });
  }

  test("a question is answered from its card", async ({ agent }) => {
    const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
    const questions = [{ question: "Which colour?", header: "Colour", options }];
    const { play, end } = await agent.begin([{ tools: [{ name: "AskUserQuestion", input: { questions } }] }]);
    const request = await agent.user.pendingRequest(agent.id);
    expect(request).toMatchObject({
      operation: "AskUserQuestion",
      details: { questions: [{ question: "Which colour?", options: [{ label: "Red" }, { label: "Blue" }] }] },
    });
    const [{ id: question_id }] = request.details.questions as [{ id: string }];
    const json = { decision: "allow", answers: [{ question_id, values: ["Blue"] }] };
    expect((await agent.user.send("POST", `/api/permissions/${request.id}/decision`, { json })).status).toBe(200);
    expect((await end()).last_turn).toMatchObject({ outcome: "completed" });
    expect(play.results).toMatchObject([{ text: expect.stringMatching(/Which colour\?.{1,5}Blue/) }]);
  });
}

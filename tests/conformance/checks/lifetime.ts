import { readFileSync } from "node:fs";
import { join } from "node:path";
import { waitForStatus } from "../../e2e/claude.ts";
import { bash, expect, until } from "../../harness/index.ts";
import { test } from "../fixtures.ts";
import type { Profile } from "../profile.ts";

export function lifetimeChecks(profile: Profile): void {
  test("a fresh home and worktree reach the prompt, and a stop leaves no process", async ({ owner, model }) => {
    const { user } = owner;
    const worktree = await owner.worktree({ trusted: false });
    const before = owner.processes();
    const first = model.script([{ text: "First answer." }]);
    const agent = await owner.start({ ...worktree, prompt: first.prompt });
    expect(await user.waitForTurn(agent.id, 1)).toMatchObject({
      gate: "enforced",
      warnings: [],
      state: "idle",
      last_turn: { n: 1, outcome: "completed", message: "First answer." },
    });

    // It waits for the command to have left its session, which an agent may end with the call.
    const detach = "setsid -f sh -c 'touch left; exec sleep 7002' >/dev/null 2>&1";
    await agent.play([bash(`${detach}; until [ -e left ]; do sleep 0.1; done`)]);
    await until("the detached command", () => owner.pidsOf(/^sleep 7002/).length === 1);
    const { turn, request, ran } = await agent.holdCall();
    expect(await user.act(agent.id, "stop")).toMatchObject({
      status: "stopped",
      status_message: null,
      last_turn: { n: turn, outcome: "interrupted" },
    });
    expect([...owner.processes()].filter(([pid]) => !before.has(pid))).toEqual([]);
    await waitForStatus(user, request, "cancelled");
    expect(ran()).toBe(false);

    const [settings, content] = profile.settings;
    expect(readFileSync(join(user.home, settings), "utf8")).toBe(content);
  });

  test("stop lets it exit by itself, and restart resumes the conversation", async ({ agent }) => {
    const { ended } = await agent.play([{ text: "The word is marmalade." }]);
    expect(await agent.user.act(agent.id, "stop")).toMatchObject({ status: "stopped", exit_code: 0 });
    await agent.restart();
    const { play, ended: resumed } = await agent.play([{ text: "I remember." }]);
    expect(resumed).toMatchObject({
      gate: "enforced",
      warnings: [],
      last_turn: { n: (ended.last_turn?.n ?? 0) + 1, message: "I remember." },
    });
    expect(JSON.stringify(play.requests[0]?.body)).toContain("marmalade");
  });
}

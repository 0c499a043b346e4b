import { existsSync } from "node:fs";
import { expect, Hold } from "../../harness/index.ts";
import { plant } from "../agent.ts";
import { test } from "../fixtures.ts";

const FIFTY_KB = Array.from({ length: 1000 }, (_, line) => `line ${line} ${"x".repeat(42)}`).join("\n");

/** What goes before and after the script's name in a prompt, and what the model must then receive. */
const TEXTS: Record<string, [before: string, after: string, received: string]> = {
  "a leading !": ["!touch typed.txt # ", "", "!touch typed.txt"],
  "a leading /": ["/init ", "", "/init"],
  "a paste terminator": ["", " \x1b[201~\r!touch typed.txt\r", "␛[201~\n!touch typed.txt"],
  "control characters": ["", " a\x03\x03\x04b", "a␃␃␄b"],
  "a last backslash": ["", " C:\\", "C:\\"],
  "a last @name": ["", " @example", "@example"],
  "50 KB over many lines": ["", `\n${FIFTY_KB}`, FIFTY_KB],
};

export function turnChecks(): void {
  test("a prompt is delivered, and its turn ends with the last message", async ({ agent }) => {
    const { user, id } = agent;
    const play = agent.model.script([{ text: "The answer is in." }]);
    const { delivery, turn } = await user.prompt(id, play.prompt);
    expect(delivery).toBe("delivered");
    expect(await user.waitForTurn(id, turn)).toMatchObject({
      state: "idle",
      last_turn: { n: turn, outcome: "completed", message: "The answer is in." },
    });
    expect(await user.waitForOutput(id, "The answer is in.")).not.toContain("\x1b");
  });

  test("a last message that needs an answer leaves it waiting for input", async ({ agent }) => {
    const message = "I found two databases. Which one should I migrate, staging or production?";
    const { ended } = await agent.play([{ text: message }]);
    expect(ended).toMatchObject({ state: "waiting_input", last_turn: { outcome: "completed", message } });
  });

  test("a prompt typed in the terminal is a turn", async ({ agent }) => {
    const { user, id } = agent;
    const earlier = (await agent.now()).last_turn?.n ?? 0;
    const terminal = await user.terminal(id);
    const play = agent.model.script([{ text: "Typed answer." }]);
    terminal.type(play.prompt);
    await user.waitForOutput(id, play.prompt);
    // An Enter that comes too soon after other keys may be taken for part of a paste.
    await expect(async () => {
      terminal.type("\r");
      await expect.poll(() => play.requests.length, { timeout: 3000 }).toBe(1);
    }).toPass();
    const { last_turn } = await user.waitForTurn(id, earlier + 1);
    expect(last_turn).toEqual({ n: earlier + 1, outcome: "completed", message: "Typed answer." });
    await terminal.close();
  });

  for (const [name, [before, after, received]] of Object.entries(TEXTS)) {
    test(`text stays text: ${name}`, async ({ agent }) => {
      const play = agent.model.script([{ text: "Read it." }]);
      const { last_turn } = await agent.run(before + play.prompt + after);
      expect(last_turn).toMatchObject({ outcome: "completed", message: "Read it." });
      expect(play.requests[0]?.texts.find((text) => text.includes(play.prompt))).toContain(received);
      expect(existsSync(agent.path("typed.txt"))).toBe(false);
    });
  }

  test("text stays text: no `@path` attaches a file past the gate", async ({ agent }) => {
    const undo = plant(agent.user, agent.path(), { "kept.txt": "the words inside" });
    const play = agent.model.script([{ text: "Read it." }]);
    const forms = ["x@kept.txt", 'x@"kept.txt"', "\\@kept.txt", '@"kept.txt"', "\u200b@kept.txt", "\n@kept.txt"];
    await agent.run(`@kept.txt ${play.prompt} ${forms.join(" ")} @${agent.started.path}/kept.txt and no more`);
    undo();
    expect(play.requests[0]?.texts.join()).toContain("kept.txt and no more");
    expect(JSON.stringify(play.requests)).not.toContain("the words inside");
  });

  test("text stays text: a lone exit", async ({ agent }) => {
    expect(await agent.run("exit")).toMatchObject({ status: "running", last_turn: { outcome: "completed" } });
  });

  test("an interrupt ends the turn, and the queued prompt is the next", async ({ agent }) => {
    const { user, id } = agent;
    const [first, second] = [new Hold(), new Hold()];
    const { turn, end } = await agent.begin([{ hold: first }]);
    await first.reached;
    await user.waitForInstance(id, { state: "working" });
    const next = agent.model.script([{ text: "Next answer.", hold: second }]);
    expect(await user.prompt(id, next.prompt)).toEqual({ delivery: "queued", turn: turn + 1 });

    await user.act(id, "interrupt");
    expect((await end()).last_turn).toMatchObject({ n: turn, outcome: "interrupted" });
    await second.reached;
    // An agent may put an unanswered prompt back into its input box.
    const sent = next.requests[0]?.texts.find((text) => text.includes(next.prompt));
    expect(sent?.match(/Play script/g)).toHaveLength(1);
    second.release();
    const { last_turn } = await user.waitForTurn(id, turn + 1);
    expect(last_turn).toEqual({ n: turn + 1, outcome: "completed", message: "Next answer." });
    first.release();
  });

  test("a model error fails the turn, and only that one", async ({ agent }) => {
    const { ended } = await agent.play([{ error: { status: 400, message: "scripted failure" } }]);
    expect(ended).toMatchObject({
      state: "idle",
      last_turn: { outcome: "failed", message: expect.stringContaining("scripted failure") },
    });
    const next = await agent.play([{ text: "Back." }]);
    expect(next.ended.last_turn).toMatchObject({ outcome: "completed", message: "Back." });
  });
}

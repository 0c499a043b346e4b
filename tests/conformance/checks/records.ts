import { existsSync } from "node:fs";
import { bash, byId, expect, ok, TOKENS } from "../../harness/index.ts";
import { Agent } from "../agent.ts";
import { test } from "../fixtures.ts";
import type { Profile } from "../profile.ts";

const TODOS = [
  { content: "Read the code", status: "completed" },
  { content: "Write the fix", status: "in_progress" },
  { content: "Run the tests", status: "pending" },
];

async function transcriptOf({ user, id }: Agent) {
  return (await ok(user.api.GET("/api/instances/{id}/transcript", byId(id)))).items;
}

/** Usage reaches the server a moment after its turn. */
async function expectUsage({ user, id }: Agent, responses: number): Promise<void> {
  const total = async () => (await ok(user.api.GET("/api/instances/{id}/usage", byId(id)))).total;
  await expect.poll(total).toMatchObject({
    responses,
    input_tokens: responses * TOKENS.input,
    output_tokens: responses * TOKENS.output,
    cache_read_tokens: responses * TOKENS.cacheRead,
    cache_write_tokens: 0,
  });
}

export function recordChecks(profile: Profile): void {
  test("its todos are listed", async ({ agent }) => {
    await agent.play(profile.writeTodos?.(TODOS) ?? [{ tools: [{ name: "TodoWrite", input: { todos: TODOS } }] }]);
    const todos = async () => (await ok(agent.user.api.GET("/api/instances/{id}/todos", byId(agent.id)))).items;
    await expect.poll(todos).toEqual(TODOS.map(({ content, status }) => ({ text: content, status })));
  });

  test("its transcript has the prompt, the call with its result, and the answer", async ({ agent }) => {
    const { play } = await agent.play([bash("echo $((6 * 7)) | tee answer.txt"), { text: "It is 42." }]);
    await expect
      .poll(async () => (await transcriptOf(agent)).slice(-3))
      .toMatchObject([
        { kind: "user", text: play.prompt },
        { kind: "tool", text: expect.stringContaining("42"), tool: { operation: "Bash", status: "succeeded" } },
        { kind: "assistant", text: "It is 42." },
      ]);
  });

  test("each response counts once, across a subagent, a resume and a fork", async ({ owner, model }) => {
    const agent = await owner.start();
    const inner = model.script([{ text: "The subagent is done." }]);
    const unscripted = model.fallback.requests.length;
    const plays = [inner];
    plays.push((await agent.play([{ tools: [{ name: "Task", input: { prompt: inner.prompt } }] }])).play);
    // An agent may tell its model that a subagent has ended, in a request that no script names.
    const answers = () => plays.flatMap((it) => it.requests).length + model.fallback.requests.length - unscripted;
    await expect.poll(() => inner.requests.length).toBe(1);
    plays.push((await agent.play([{ text: "The word is marmalade." }])).play);
    await expectUsage(agent, answers());

    await agent.restart();
    plays.push((await agent.play([{ text: "Still here." }])).play);
    const spent = answers();
    await expectUsage(agent, spent);

    await test.step("a fork remembers, and works in a directory of its own", async () => {
      const { id } = await ok(agent.user.api.POST("/api/instances/{id}/fork", { ...byId(agent.id), body: {} }));
      const fork = new Agent(owner, await agent.user.waitForInstance(id, { status: "running" }));
      const { play, ended } = await fork.play([bash("touch forked.txt"), { text: "Forked." }]);
      expect(ended).toMatchObject({ gate: "enforced", warnings: [], last_turn: { message: "Forked." } });
      expect(JSON.stringify(play.requests[0]?.body)).toContain("marmalade");
      expect([fork, agent].map((it) => existsSync(it.path("forked.txt")))).toEqual([true, false]);
      await expectUsage(fork, 2);
      await expectUsage(agent, spent);

      const texts = async (it: Agent) => (await transcriptOf(it)).map(({ text }) => text);
      await expect.poll(() => texts(fork)).toEqual(expect.arrayContaining(["The word is marmalade.", "Forked."]));
      expect((await texts(agent)).filter((text) => /marmalade|Forked/.test(text))).toHaveLength(1);
    });
  });
}

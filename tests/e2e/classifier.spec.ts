import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { byId, expect, Hold, ok, test, until } from "../harness/index.ts";
import { CLAUDE, pidsOf, runTurn, writeAs } from "./claude.ts";

const JUDGE = /claude\S* --print/;

test("`agents classify` prints the local verdict", ({ server }) => {
  const classify = (input: string | Buffer) => `${execFileSync(server.binary, ["agents", "classify"], { input })}`;
  expect(classify("There are two.\nWhich one should I use?\n")).toBe("waiting_input\n");
  expect(classify("Fixed. Anything else?")).toBe("idle\n");
  expect(classify(Buffer.from([0xff, 0]))).toBe("idle\n");
});

test("the local classifier is the default, and asks no model", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const judge = model.aside({ text: "idle" });
  const asking = await runTurn(user, id, model.script([{ text: `${judge.prompt}. Which one?` }]).prompt);
  expect(asking.state).toBe("waiting_input");
  await runTurn(user, id, model.script([{ text: "Fixed. Anything else?" }]).prompt);
  await user.waitForInstance(id, { state: "idle" });
  expect(judge.requests).toEqual([]);
});

test("a small model can judge instead", async ({ user, model }) => {
  await ok(user.api.PUT("/api/me/classifier", { body: { classifier: "model" } }));
  const { id } = await user.startInstance(CLAUDE);
  const endWith = (text: string) => runTurn(user, id, model.script([{ text }]).prompt);
  const judgeHasEnded = () => until("the judge to end", () => pidsOf(JUDGE).length === 0);

  await test.step("its verdict replaces the local one; it gets no tools, hooks or files, and its tokens count", async () => {
    const hook = [{ hooks: [{ type: "command", command: "touch ~/hooked" }] }];
    writeAs(user, join(user.home, ".claude/settings.json"), { hooks: { SessionStart: hook, Stop: hook } });
    writeAs(user, join(user.home, "note.txt"), "private words");
    const judge = model.aside({ text: "waiting_input" });
    await endWith(`All done, see @/home/agent/note.txt for more. ${judge.prompt}`);
    await user.waitForInstance(id, { state: "waiting_input" });

    expect(judge.requests).toMatchObject([{ body: { model: expect.stringContaining("haiku") }, aside: true }]);
    expect(JSON.stringify(judge.requests)).not.toContain("private words");
    expect(existsSync(join(user.home, "hooked"))).toBe(false);
    const models = async () => (await ok(user.api.GET("/api/instances/{id}/usage", byId(id)))).items;
    await expect.poll(models).toContainEqual(expect.objectContaining({ model: expect.stringContaining("haiku") }));
  });

  await test.step("the local verdict stands if the model fails or rambles", async () => {
    for (const step of [{ error: { status: 404, message: "No such model" } }, { text: "Not idle, I think." }]) {
      const judge = model.aside(step);
      await endWith(`${judge.prompt}. Which one?`);
      await until("the question", () => judge.requests.length > 0);
      await judgeHasEnded();
      expect((await user.instance(id)).state).toBe("waiting_input");
    }
  });

  await test.step("a verdict that is overtaken by the next turn is dropped, with its process", async () => {
    const [late, working] = [new Hold(), new Hold()];
    await endWith(`Done. ${model.aside({ text: "waiting_input", hold: late }).prompt}`);
    await late.reached;
    expect(pidsOf(JUDGE)).not.toEqual([]);
    const { turn } = await user.prompt(id, model.script([{ text: "Finished.", hold: working }]).prompt);
    await working.reached;
    await judgeHasEnded();
    late.release();
    expect((await user.instance(id)).state).toBe("working");
    working.release();
    await user.waitForTurn(id, turn);
    await user.waitForInstance(id, { state: "idle" });
  });
});

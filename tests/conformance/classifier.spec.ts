import { CLAUDE, pidsOf, runTurn } from "../e2e/claude.ts";
import { expect, Hold, ok, test } from "../harness/index.ts";

test("a classifier model that hangs is given up, and the local verdict stands", async ({ user, model }) => {
  await ok(user.api.PUT("/api/me/classifier", { body: { classifier: "model" } }));
  const { id } = await user.startInstance(CLAUDE);
  const hold = new Hold();
  await runTurn(user, id, model.script([{ text: `${model.aside({ text: "idle", hold }).prompt}. Which one?` }]).prompt);
  await hold.reached;
  const judges = () => pidsOf(/claude\S* --print/);
  expect(judges()).not.toEqual([]);

  await expect.poll(judges, { timeout: 60_000 }).toEqual([]);
  hold.release();
  expect((await user.instance(id)).state).toBe("waiting_input");
});

// Prints the figures of docs/agents.md. Nothing here asserts a time.
import { randomUUID } from "node:crypto";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "../browser/portal.ts";
import { CLAUDE, runTurn } from "../e2e/claude.ts";
import { byId, expect, Hold, ok } from "../harness/index.ts";
import { print, time } from "./time.ts";

const DAY_MS = 86_400_000;

test("a state change, from the runner to the page", async ({ user, visit, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const page = await visit(user, `/instances/${id}`, { reducedMotion: "reduce" });
  const badge = page.locator(".workbench-title .condition");
  await expect(badge).toHaveText("Idle");
  await badge.evaluate((node: HTMLElement) => {
    const stamp = () => node.setAttribute("data-shown-at", `${Date.now()}`);
    new MutationObserver(stamp).observe(node, { characterData: true, childList: true, subtree: true });
  });

  const samples: number[] = [];
  const sample = async (label: string) => {
    await expect(badge).toHaveText(label);
    const shownAt = Number(await badge.getAttribute("data-shown-at"));
    samples.push(shownAt - Date.parse((await user.instance(id)).state_since));
  };
  for (let turn = 0; turn < 30; turn++) {
    const hold = new Hold();
    await user.prompt(id, model.script([{ text: "Done.", hold }]).prompt);
    await hold.reached;
    await sample("Working");
    hold.release();
    await sample("Idle");
  }
  print("state change", samples);
});

for (const responses of [10, 100_000]) {
  test(`a conversation of ${responses} responses`, async ({ user, visit }) => {
    const { id } = await user.startInstance(CLAUDE);
    await runTurn(user, id, "Hello");
    const counted = async () => (await ok(user.api.GET("/api/instances/{id}/usage", byId(id)))).total.responses;
    await expect.poll(counted).toBe(1);

    const projects = join(user.home, ".claude/projects");
    const file = readdirSync(projects, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith(".jsonl"));
    const rows = Array.from({ length: responses - 1 }, (_, n) => {
      const content = [{ type: "text", text: "A line of an answer. ".repeat(20) }];
      const message = {
        id: `msg_${n}`,
        model: `model-${n % 7}`,
        content,
        usage: { input_tokens: 9, output_tokens: 3 },
      };
      const timestamp = new Date(Date.now() - (n % 365) * DAY_MS);
      return `${JSON.stringify({ type: "assistant", uuid: randomUUID(), timestamp, message })}\n`;
    });
    appendFileSync(join(projects, `${file}`), rows.join(""));
    await time("reading and counting all of it", 1, async () => {
      await runTurn(user, id, "Again");
      await expect.poll(counted, { timeout: 100_000, intervals: [100] }).toBe(responses + 1);
    });

    const transcript = `/api/instances/${id}/transcript`;
    const { changes_cursor } = (await user.send("GET", transcript)).json;
    for (const path of [
      transcript,
      `${transcript}?since=${changes_cursor}`,
      "/api/usage?group_by=day",
      "/api/usage?format=csv",
    ]) {
      await time(path.replace(id, "ID"), 20, async () => expect((await user.send("GET", path)).status).toBe(200));
    }
    const page = await visit(user, "/");
    for (const [path, shown] of [
      [`/instances/${id}?tab=conversation`, ".entry"],
      ["/usage", ".figures"],
    ] as const) {
      await time(`loading ${path.replace(id, "ID")}`, 5, async () => {
        await page.goto(user.url + path);
        await page.waitForFunction((selector) => document.querySelector(selector), shown);
      });
    }
  });
}

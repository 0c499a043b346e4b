import { CLAUDE, runTurn, writeAs } from "../e2e/claude.ts";
import { addWebhook } from "../e2e/deliveries.ts";
import { share } from "../e2e/sharing.ts";
import { byId, expect, ok } from "../harness/index.ts";
import { Receiver } from "../harness/receiver.ts";
import { card, PHONE, test } from "./portal.ts";

test("a Write's card shows a diff, and the old text goes nowhere else", async ({ user, other, visit, model }) => {
  const receiver = await new Receiver().listen();
  await addWebhook(user, { url: receiver.url, events: ["permission.requested"] });
  const instance = await user.startInstance(CLAUDE);
  await share(user, instance.id, other, "approve");
  const { token } = await user.createToken("read");
  const content = "far\n1\n2\n3\nfresh\n";
  for (const name of ["a.txt", "pay.csv"]) {
    writeAs(user, user.hostPath(instance, name), `far\n1\n2\n3\nbygone ${token}\n`);
    // Claude writes only over what it has read.
    const read = { name: "Read", input: { file_path: `${instance.path}/${name}` } };
    await runTurn(user, instance.id, model.script([{ tools: [read] }]).prompt);
  }
  const rule = { effect: "ask", matcher: { kind: "path", glob: "*.csv", access: "read" } };
  expect((await user.send("POST", "/api/rules", { json: { name: "pay", rule } })).status).toBe(201);

  const diff = "@@ -2,4 +2,4 @@\n 1\n 2\n 3\n-bygone [masked token]\n+fresh\n";
  for (const [name, change, shown] of [
    ["a.txt", { kind: "edits", diff }, "-bygone [masked token]"],
    ["b.txt", { kind: "creates" }, "The file is new."],
    ["pay.csv", { kind: "replaces" }, "It replaces a file that cannot be shown."],
  ] as const) {
    const input = { file_path: `${instance.path}/${name}`, content };
    await user.prompt(instance.id, model.script([{ tools: [{ name: "Write", input }] }]).prompt);
    const { id } = await user.pendingRequest(instance.id);
    const asGuest = await ok(other.api.GET("/api/permissions/{id}", byId(id)));
    expect([asGuest.details, asGuest.file_change]).toEqual([input, change]);
    await expect(card(await visit(user, `/approvals/${id}`, PHONE))).toContainText(shown);
    expect(JSON.parse(`${(await receiver.next()).body}`).data).toMatchObject({ id, file_change: null });
    await user.decide(id, "deny");
    await user.waitForTurn(instance.id);
  }
  for (const path of ["/api/audit", "/api/permissions"]) {
    const { text } = await user.send("GET", path);
    expect([text.includes("fresh"), text.includes("bygone")], path).toEqual([true, false]);
  }
});

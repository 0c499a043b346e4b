import { External } from "../e2e/external.ts";
import { expect } from "../harness/index.ts";
import { button, card, test } from "./portal.ts";

test("an agent on a laptop shows as self-reported, with its todos and its card", async ({ server, user, visit }) => {
  const laptop = await External.register(server, user, { name: "on the train" });
  await laptop.report({
    state: "working",
    gate: "unverified",
    todos: [{ text: "Write the test", status: "in_progress" }],
  });
  const page = await visit(user, "/");
  await expect(page.getByText("self-reported", { exact: true })).toBeVisible();

  await page.getByRole("link", { name: /on the train/ }).click();
  await expect(page.getByRole("tabpanel")).toContainText("Write the test");
  await expect(page.getByText("self-reported", { exact: true })).toBeVisible();
  await expect(page.getByRole("tab")).toHaveText([/Todos/, /Usage/]);
  await laptop.report({ todos: [{ text: "Write another", status: "in_progress" }] });
  await expect(page.getByRole("tabpanel")).toContainText("Write another");

  const { id } = await laptop.pending("make deploy");
  await expect(card(page)).toContainText("Self-reported");
  await button(page, "Allow").click();
  expect((await laptop.client.send("GET", `/api/permissions/${id}?wait=60`)).json.granted).toBe(true);
});

import { expect, ok } from "../harness/index.ts";
import { button, connected, submit, test } from "./portal.ts";

test("a role that is written in the portal shapes the preview, and then the instance", async ({ user, visit }) => {
  const page = await visit(user, "/settings/agents");
  await button(page, "New role").click();
  const dialog = page.getByRole("dialog");
  await submit(page, "Save", { Name: "reviewer", Markdown: "---\ntools: Read\ntools: Grep\n---\n" });
  await expect(dialog.getByRole("alert")).toContainText("at line 2 and at line 3");
  const buffer = Buffer.from("---\r\ndescription: <b>Reads</b>\r\ndisallowedTools: Write\r\n---\r\nReview.");
  await dialog.getByLabel("Or load a file").setInputFiles({ name: "reviewer.md", mimeType: "text/markdown", buffer });
  await expect(dialog.getByLabel("Markdown")).toHaveValue(/Review\./);
  await submit(page, "Save");
  await expect(page.getByRole("list", { name: "Roles" })).toContainText(/<b>Reads<\/b>\s*Never Write/);

  const defaults = page.getByRole("region", { name: "Defaults" });
  await defaults.getByLabel("reviewer").check();
  await button(page, "Save defaults").click();
  await expect(defaults.getByRole("status")).toHaveText("Saved");

  await page.goto(`${user.url}/instances/new`);
  const preview = page.getByRole("region", { name: "What will run" });
  await expect(preview).toContainText("Never Write");
  await page.getByLabel("Mode", { exact: true }).selectOption("bypass");
  await page.getByLabel("Type", { exact: true }).selectOption("worker");
  await expect(preview).toContainText(/bypass.*worker, reviewer.*Never AskUserQuestion, Write/);
  await button(page, "Start").click();
  await connected(page);
  const { items } = await ok(user.api.GET("/api/instances"));
  expect(items).toMatchObject([{ agent_type: "claude", mode: "bypass", roles: ["worker", "reviewer"] }]);
});

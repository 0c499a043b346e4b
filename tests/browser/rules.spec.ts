import { readFileSync } from "node:fs";
import { createProject } from "../e2e/projects.ts";
import { addRule, askToRun, starting } from "../e2e/rules.ts";
import { byId, expect, ok } from "../harness/index.ts";
import { button, card, link, PHONE, submit, test } from "./portal.ts";

test("a card shows a diff and where it comes from", async ({ user, visit }) => {
  const project = await createProject(user, "app");
  const { id: session } = await user.startInstance({ session_type: "bare", project_id: project.id, branch: "fix-sum" });
  const details = { file_path: "sum.js", old_string: "start\na - b\nend", new_string: "start\na + \u202eb\nend" };
  const edit = await user.ask({ session, operation: "Edit", details });
  const page = await visit(user, `/approvals/${edit.id}`, PHONE);
  await expect(card(page).locator('[data-sign="-"]')).toHaveText(["-a - b"]);
  await expect(card(page).locator('[data-sign="+"]')).toHaveText(["+a + U+202Eb"]);
  await expect(card(page)).toContainText(/Why.*unresolved-path.*Owner.*Projectapp.*Branchfix-sum/);

  const patch = await user.ask({ operation: "Edit", details: { file_path: "a", patch: "*** Add File: a\n+one" } });
  await page.goto(`${user.url}/approvals/${patch.id}`);
  await expect(card(page).locator('[data-sign="+"]')).toHaveText(["+one"]);
});

test("one tap allows and remembers, and the rule can be removed again", async ({ user, visit }) => {
  const { id: session } = await user.startInstance({ name: "fix", session_type: "bare" });
  const page = await visit(user, `/approvals/${(await askToRun(user, "npm test", session)).id}`, PHONE);
  await expect(page.getByRole("radio", { name: "npm test, with any arguments" })).toBeChecked();
  await button(page, "Allow and remember").tap();
  await expect(card(page)).toContainText("Allowed by User");
  expect((await askToRun(user, "npm test -- sum", session)).granted).toBe(true);

  await button(page, "More").tap();
  await link(page, "Rules").tap();
  await expect(page.getByRole("list", { name: "Remembered" })).toContainText(/npm test.*Instance fix/);
  await button(page, "Remove").tap();
  await submit(page, "Remove");
  await expect(page.getByText("Nothing yet.")).toBeVisible();
  expect((await askToRun(user, "npm test", session)).status).toBe("pending");
});

test("questions are answered and a plan is approved from their cards", async ({ user, visit }) => {
  const options = [{ label: "Red", description: "Warm" }, { label: "Blue" }];
  const questions = [
    { id: "one", question: "Which wall?", options },
    { id: "many", question: "Which doors?", options, multi_select: true },
  ];
  const { id } = await user.ask({ operation: "AskUserQuestion", details: { questions } });
  await user.ask({ operation: "ExitPlanMode", details: { plan: "1. Paint it" } });
  const page = await visit(user, `/approvals/${id}`);
  await expect(button(page, "Deny")).toBeEnabled();
  await page.getByRole("radio", { name: "Blue" }).check();
  await page.keyboard.press("Enter");
  await expect(button(page, "Answer")).toBeDisabled();
  await page.getByRole("checkbox", { name: "Red" }).check();
  await page.getByLabel("Your own answer").last().fill("Oak");
  await button(page, "Answer").click();
  await expect(card(page)).toContainText("Which doors?Red, Oak");
  expect((await ok(user.api.GET("/api/permissions/{id}", byId(id)))).answers).toEqual([
    { question_id: "one", values: ["Blue"] },
    { question_id: "many", values: ["Red", "Oak"] },
  ]);

  await link(page, "Next request").click();
  await expect(card(page)).toContainText("1. Paint it");
  await button(page, "Approve").click();
  await expect(card(page)).toContainText("Allowed by User");
});

test("an admin writes and tries a team rule that only another admin can satisfy", async ({ startServer, visit }) => {
  const server = await startServer();
  const admin = await server.admin();
  const page = await visit(admin, "/rules");
  await button(page, "Add a team rule").click();
  await page.getByLabel("Effect").selectOption("ask");
  await page.getByLabel("Applies to").selectOption("pattern");
  await page.getByLabel("Someone else must approve").check();
  await submit(page, "Save", { Name: "production", "Regular expression": "deploy (prod" });
  await expect(page.getByRole("alert")).toBeVisible();
  await submit(page, "Save", { "Regular expression": "deploy prod" });
  await button(page, "Edit").click();
  await submit(page, "Save", { Reason: "Four eyes." });
  await expect(page.getByRole("list", { name: "Team rules" })).toContainText("needs another approver · Four eyes.");
  await submit(page, "Try", { Command: "make && deploy production" });
  await expect(page.getByRole("main")).toContainText("Asks another approver · team:production");

  await page.goto(`${server.url}/approvals/${(await askToRun(admin, "deploy prod")).id}`);
  await expect(card(page)).toContainText("Nobody can approve this");
  await expect(button(page, "Allow")).toBeHidden();
  const theirs = await visit(await server.createUser({ admin: true }), "/");
  await expect(card(page)).toContainText("You can still deny it");
  await expect(card(theirs)).toContainText("Four eyes.");
  await button(theirs, "Allow").click();
  await expect(card(page)).toContainText("Allowed by");

  await link(page, "Audit").click();
  await button(page, "Set retention").click();
  await submit(page, "Save", { Days: "90" });
  await expect(page.getByText("Events are kept for 90 days.")).toBeVisible();
});

test("the audit log is filtered and exported", async ({ user, visit }) => {
  await addRule(user, { effect: "allow", matcher: starting("make") }, { name: "builds" });
  await askToRun(user, "make all");
  await askToRun(user, "rm -rf /");
  const page = await visit(user, "/audit");
  const events = page.getByRole("list", { name: "Events" }).getByRole("listitem");
  await submit(page, "Filter", { "Action starts with": "permission.g" });
  await expect(events).toHaveText([/permission\.granted.*make all.*user:builds/]);

  const download = page.waitForEvent("download");
  await button(page, "Export JSON Lines").click();
  const exported = JSON.parse(readFileSync(await (await download).path(), "utf8"));
  expect(exported.details.details).toEqual({ command: "make all" });
  await submit(page, "Filter", { Before: "2020-01-01T00:00" });
  await expect(page.getByText("No event matches.")).toBeVisible();
});

import { readFileSync } from "node:fs";
import type { Response } from "@playwright/test";
import { byId, expect, ok, type User } from "../harness/index.ts";
import { button, card, connected, keyboardSink, PHONE, screen, signIn, test, typeLine } from "./portal.ts";

/** What a phone may have to fetch before it can approve. */
const SCRIPT_BUDGET_BYTES = 150_000;

const statusOf = async (user: User, id: string) => (await ok(user.api.GET("/api/permissions/{id}", byId(id)))).status;

test("a link leads through sign-in to its request, on a small script budget", async ({ user, openBrowser }) => {
  const request = await user.ask({ operation: "Bash", details: { command: "git push" } });
  const page = await openBrowser(PHONE);
  const scripts: Response[] = [];
  page.on("response", (answer) => answer.request().resourceType() === "script" && scripts.push(answer));

  await page.goto(`${user.url}/approvals/${request.id}`);
  await signIn(page, user);
  await expect(card(page)).toContainText("git push");
  await expect(card(page)).toContainText("API:");
  await expect(page.getByRole("timer")).toHaveText(/^\d+:\d\d left$/);
  await button(page, "Allow").tap();
  await expect(card(page)).toContainText("Allowed by User");
  expect(await statusOf(user, request.id)).toBe("granted");

  const code = await Promise.all(scripts.map((script) => script.text()));
  const sizes = await Promise.all(scripts.map((script) => script.request().sizes()));
  expect(code.length).toBeGreaterThan(0);
  expect(code.join()).not.toMatch(/xterm|hljs|chart-bars/);
  expect(sizes.reduce((sum, { responseBodySize }) => sum + responseBodySize, 0)).toBeLessThan(SCRIPT_BUDGET_BYTES);
});

test("a card over the terminal takes no key, no room and no early press", async ({ user, visit }) => {
  const { instance } = await user.shell();
  const page = await visit(user, "/");
  await page.clock.install();
  await page.goto(`${user.url}/instances/${instance.id}`);
  await connected(page);
  const pane = page.locator(".terminal-pane");
  const paneBefore = await pane.boundingBox();

  await page.clock.pauseAt(Date.now() + 15_000);
  const request = await user.ask({ session: instance.id, operation: "Bash", details: { command: "make deploy" } });
  await expect(card(page)).toContainText("make deploy");
  await expect(keyboardSink(page)).toBeFocused();
  await typeLine(page, "echo typed-$((40 + 2))");

  let decisions = 0;
  page.on("request", (call) => call.url().endsWith("/decision") && decisions++);
  await button(page, "Allow").click({ force: true });
  await page.mouse.down();
  await page.clock.resume();
  await expect(button(page, "Allow")).toBeEnabled();
  await page.mouse.up();
  await expect(screen(page)).toContainText("typed-42");
  expect(await pane.boundingBox()).toEqual(paneBefore);

  await keyboardSink(page).press("Control+F6");
  await expect(card(page)).toBeFocused();
  await page.getByLabel("Reason, if you deny").press("Enter");
  await expect(card(page)).toBeHidden();
  await expect(keyboardSink(page)).toBeFocused();
  expect([decisions, await statusOf(user, request.id)]).toEqual([1, "denied"]);
});

test("the page shows an outcome that came from elsewhere, live or on being too late", async ({ user, visit }) => {
  const [first, second] = [await user.ask(), await user.ask()];
  const page = await visit(user, `/approvals/${first.id}`);
  await expect(button(page, "Allow")).toBeVisible();
  await user.decide(first.id, "deny", "frozen for the release");
  await expect(card(page)).toContainText(/Denied by User.*frozen for the release/);
  await expect(button(page, "Allow")).toBeHidden();

  // With a silent event stream, only the refusal of its own decision can tell the page.
  await page.routeWebSocket(/\/api\/events/, () => {});
  await page.goto(`${user.url}/approvals/${second.id}`);
  await expect(button(page, "Allow")).toBeVisible();
  await user.decide(second.id, "deny");
  await button(page, "Allow").click();
  await expect(card(page)).toContainText("Denied by User");
});

test("an Allow pressed offline fails, and is not sent later", async ({ user, visit }) => {
  const request = await user.ask();
  const page = await visit(user, `/approvals/${request.id}`);
  await expect(button(page, "Allow")).toBeEnabled();
  await page.context().setOffline(true);
  await button(page, "Allow").click();
  await expect(page.getByRole("alert")).toContainText("can’t be reached");

  await page.context().setOffline(false);
  await button(page, "Deny").click();
  await expect(card(page)).toContainText("Denied by User");
});

test("markup stays text, and hidden characters are shown", async ({ user, visit }) => {
  const markup = '<img src="x" onerror="alert(1)"><a href="javascript:alert(1)">go</a>';
  const request = await user.ask({ operation: markup, details: { command: "rm \u202egnp.x\u200b", [markup]: markup } });
  const page = await visit(user, `/approvals/${request.id}`);
  await expect(card(page).getByRole("heading")).toHaveText(markup);
  await expect(card(page)).toContainText("rm U+202Egnp.xU+200B");
  await expect(card(page)).toContainText("hidden or direction-changing characters");
  await expect(card(page).locator('img, [href^="javascript"]')).toHaveCount(0);
});

test("a 5 MB write is previewed, paged and downloadable in full", async ({ user, visit }) => {
  const content = Array.from({ length: 250_000 }, (_, line) => `line ${line}`.padEnd(19, ".")).join("\n");
  const request = await user.ask({ operation: "Write", details: { file_path: "/srv/big.txt", content } });
  const page = await visit(user, `/approvals/${request.id}`, PHONE);
  await expect(card(page)).toContainText("4,999,760 characters not shown");

  await button(page, "Show all").tap();
  await button(page, "Next").tap();
  await expect(card(page)).toContainText(/Part 2 of 500.*line 500\./);
  const download = page.waitForEvent("download");
  await button(page, "Download").tap();
  expect(readFileSync(await (await download).path(), "utf8") === content).toBe(true);
  await button(page, "Deny").tap();
  await expect(card(page)).toContainText("Denied by User");
});

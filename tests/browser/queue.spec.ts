import type { Page } from "@playwright/test";
import { CLAUDE, runTurn } from "../e2e/claude.ts";
import { createProject } from "../e2e/projects.ts";
import { expect, ok } from "../harness/index.ts";
import { button, card, connected, expectUsable, keyboardSink, screen, test, typeLine } from "./portal.ts";

const group = (page: Page, name: string) => page.getByRole("region", { name, exact: true });

test("the queue orders by need, shows each instance's facts, and filters", async ({ server, user, visit, model }) => {
  const project = await createProject(user, "shop");
  const price = { model: `priced-${user.id}`, input: 3000, output: 15_000, cache_read: 1000, cache_write: 0 };
  const [agent] = await Promise.all([
    user.startInstance({ ...CLAUDE, name: "agent", model: price.model, project_id: project.id, branch: "fix/cart" }),
    user.startInstance({ session_type: "bare", name: "plain" }),
  ]);
  const page = await visit(user, "/");
  await page.evaluate(() => {
    navigator.setAppBadge = async (count) => void Object.assign(window, { badge: count });
  });
  const todo = { name: "TaskCreate", input: { subject: "Choose", description: "Choose" } };
  await runTurn(user, agent.id, model.script([{ tools: [todo] }, { text: "Which **cart** do you mean?" }]).prompt);
  const [older] = [await user.ask({ operation: "older deploy" }), await user.ask({ operation: "newer deploy" })];

  await expect(page.locator(".group-title")).toHaveText(["Approvals 2", "Questions 1", "Ready 1"]);
  await expect(card(page).getByRole("heading")).toHaveText(["older deploy", "newer deploy"]);
  const row = group(page, "Questions").getByRole("link");
  await expect(row).toContainText(/agent.*shop · fix\/cart.*0\/1.*Which cart do you mean\?/);
  await expect(page).toHaveTitle("(3) Queue · AgentWire");
  await expect.poll(() => page.evaluate("window.badge")).toBe(3);
  await expectUsable(page);

  await test.step("a cost shows once there is a price, and follows the usage", async () => {
    await expect(row).not.toContainText("$");
    await ok((await server.admin()).api.PUT("/api/prices", { body: price }));
    await expect(row).toContainText("$0.96");
    await runTurn(user, agent.id, model.script([{ text: "All done." }]).prompt);
    await expect(group(page, "Finished")).toContainText(/\$1\.44.*All done\./);
  });

  await test.step("search and filters survive a reload", async () => {
    await page.keyboard.press("/");
    await page.keyboard.type("CART done");
    await expect(page.locator(".group-title")).toHaveText(["Finished 1"]);
    await page.reload();
    await button(page, "Approvals 0").click();
    await button(page, "Clear the filters").click();
    await page.getByLabel("Agent", { exact: true }).selectOption("bare");
    await expect(page.locator(".queue-name")).toHaveText(["plain"]);
    await page.getByLabel("Agent", { exact: true }).selectOption("");
    await page.getByLabel("Project").selectOption("shop");
    await expect(page.locator(".queue-name")).toHaveText(["agent"]);
    await expect(page).toHaveTitle(/^\(2\)/);
  });
  await user.decide(older.id, "deny");
  await expect(page).toHaveTitle(/^\(1\)/);
});

test("the queue is right again after a sleep that killed its connection", async ({ user, visit }) => {
  const page = await visit(user, "/settings/voice");
  let connections = 0;
  let asleep = false;
  await page.routeWebSocket(/\/api\/events/, (socket) => {
    const isFirst = ++connections === 1;
    socket.connectToServer().onMessage((message) => (isFirst && asleep) || socket.send(message));
  });
  await page.clock.install();
  const before = await user.ask({ operation: "before the sleep" });
  await page.goto(user.url);
  await expect(card(page)).toContainText("before the sleep");

  asleep = true;
  await user.decide(before.id, "deny");
  await user.ask({ operation: "during the sleep" });
  // Far short of the 45 seconds after which silence alone would end the connection.
  await page.clock.pauseAt(Date.now() + 20_000);
  await expect(card(page).getByRole("heading")).toHaveText(["during the sleep"]);
});

test("a page says that the server is away, and recovers by itself", async ({ startServer, visit }) => {
  const server = await startServer();
  const page = await visit(await server.admin(), "/usage");
  await expect(page.getByText("No usage here")).toBeVisible();
  await server.kill();
  await expect(page.getByText("Offline.")).toBeVisible();
  await page.getByLabel("Period").selectOption("Today");
  await expect(page.getByRole("alert")).toContainText("No connection");
  await server.start();
  await expect(page.getByText("No usage here")).toBeVisible();
});

test("nothing moves under a press, and repeated taps never reach a new card", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare", name: "target" });
  const page = await visit(user, "/");
  await page.clock.install();
  await page.reload();
  await page.getByRole("link", { name: /^target/ }).hover();
  await page.clock.pauseAt(Date.now() + 5000);
  await page.mouse.down();
  const request = await user.ask({ session: id });
  await expect(page).toHaveTitle(/^\(1\)/);
  await expect(card(page)).toBeHidden();
  await page.mouse.up();
  await expect(page).toHaveURL(new RegExp(id));
  await page.clock.resume();
  await user.decide(request.id, "deny");
  await connected(page);

  await page.clock.pauseAt(Date.now() + 10_000);
  await user.ask({ session: id });
  let decisions = 0;
  page.on("request", (call) => call.url().endsWith("/decision") && decisions++);
  for (let tap = 0; tap < 4; tap++) {
    await button(page, "Allow").click({ force: true });
    await page.clock.runFor(400);
  }
  await page.clock.resume();
  await button(page, "Deny").click();
  await expect(card(page)).toBeHidden();
  expect(decisions).toBe(1);
});

test("by keyboard alone: decide, open an instance, and type in terminals side by side", async ({ user, visit }) => {
  const left = await user.startInstance({ session_type: "bare", name: "left" });
  const right = await user.startInstance({ session_type: "bare", name: "right" });
  const request = await user.ask();
  const page = await visit(user, "/");
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await expect(button(page, "Allow")).toBeEnabled();
  await press("Tab");
  await expect(button(page, "Skip to the page")).toBeInViewport();
  await press("Enter", "?");
  await expect(page.getByRole("dialog")).toContainText("Leave the terminal");
  await press("Escape", "j", "a");
  await expect(button(page, "Allow")).toBeFocused();
  expect((await user.pendingRequest()).id).toBe(request.id);
  await press("Enter");
  await expect(card(page)).toBeHidden();

  await press("j", "j", "k", "Enter");
  await connected(page);
  await page.keyboard.type("echo gun$((6 * 7))\n");
  await expect(screen(page)).toContainText("gun42");
  await press("Control+F6", "p");
  await expect(page.getByLabel("Prompt")).toBeFocused();
  await press("Shift+Tab", "g", "t");
  await button(page, "Show what is running").press("Enter");
  await expect(page.getByText("Connected", { exact: true })).toHaveCount(2);

  const tiles = page.locator(".tile");
  const names = await tiles.getByRole("link").allInnerTexts();
  await press("Control+F6", `${names.indexOf("right") + 1}`);
  await user.ask({ session: left.id });
  await expect(group(page, "left").getByRole("article")).toBeVisible();
  await typeLine(page, "echo only-$((6 * 7))");
  await expect(group(page, "right")).toContainText("only-42");
  expect(await user.output(left.id)).not.toContain("only-");
  await button(page, "Close left").press("Enter");
  await expect(page).toHaveURL(`${user.url}/terminals?id=${right.id}`);
  await expect(keyboardSink(page)).toHaveCount(1);

  await press("?");
  await page.getByLabel("Use single-key shortcuts").uncheck();
  await button(page, "Close").press("Enter");
  await press("n");
  await expect(page).toHaveURL(/terminals/);
});

import { readFileSync } from "node:fs";
import { CLAUDE, runTurn } from "../e2e/claude.ts";
import { bash, expect, ok, until } from "../harness/index.ts";
import { button, card, connected, link, PHONE, screen, submit, test } from "./portal.ts";

const MARKUP = '<img src=x onerror="alert(1)"> **bold** [link](https://example.com)';

test("the conversation, todos and usage follow a working agent", async ({ user, visit, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const page = await visit(user, `/instances/${id}?tab=conversation`);
  const [panel, tab] = [page.getByRole("tabpanel"), (name: RegExp) => page.getByRole("tab", { name })];
  await expect(panel).toContainText("Nothing has been said yet");
  const fetched: string[] = [];
  page.on("request", (request) => request.url().includes("/transcript") && fetched.push(request.url()));

  const create = (subject: string) => ({ name: "TaskCreate", input: { subject, description: subject } });
  const update = (taskId: string, status: string) => ({ name: "TaskUpdate", input: { taskId, status } });
  const play = model.script([
    { text: MARKUP, tools: [create(`Fix ${MARKUP}`)] },
    { tools: [create("Run the tests")] },
    { tools: [update("1", "completed"), update("2", "in_progress")] },
    bash("echo $((6 * 7)) | tee out"),
    { text: "Which one next?" },
  ]);
  await user.prompt(id, play.prompt);
  await expect(panel.getByText('<img src=x onerror="alert(1)"> bold link', { exact: true })).toBeVisible();
  await expect(panel.locator("img")).toHaveCount(0);
  const call = panel.getByRole("listitem").filter({ hasText: "tee out" });
  await expect(call).toContainText("no result");

  await card(page).getByRole("button", { name: "Allow", exact: true }).click();
  await expect(panel).toContainText("Which one next?");
  await expect(page.getByText("Needs an answer", { exact: true })).toBeVisible();
  await call.locator("summary").click();
  await expect(call).toContainText("Result42");
  expect(fetched.filter((url) => !url.includes("since="))).toEqual([]);

  await tab(/Conversation/).press("ArrowRight");
  await expect(tab(/Todos 1\/2/)).toBeFocused();
  await expect(panel.getByRole("listitem")).toHaveText([`Fix ${MARKUP}Done`, "Run the testsIn progress"]);
  await tab(/Usage/).click();
  await expect(panel.getByRole("row").last()).toContainText(/5\s*500\s*50\s*150\s*0\s*No price/);
  await tab(/Terminal/).click();
  await expect(screen(page)).toContainText("Which one next?");
  await connected(page);
});

test("a shell has no agent's panels and no state dot, and a missing agent says why", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const page = await visit(user, `/instances/${id}?tab=todos`);
  await connected(page);
  await expect(page.getByRole("tab", { name: /Conversation|Todos|Usage/ })).toHaveCount(0);
  const dot = page
    .getByText("Running", { exact: true })
    .evaluate((badge) => getComputedStyle(badge, "::before").content);
  expect(await dot).toBe("none");

  await link(page, "Settings").click();
  await link(page, "Agents").click();
  const kiro = page.getByRole("list", { name: "Agents" }).getByRole("listitem").filter({ hasText: "Kiro" });
  await expect(kiro).toContainText(/unverified.*is not installed: ask the admin to install kiro-cli/);
  await expect(kiro.getByRole("button")).toHaveCount(0);

  await page.getByRole("radio", { name: /A small model/ }).click();
  await expect.poll(() => ok(user.api.GET("/api/me/classifier"))).toEqual({ classifier: "model" });
});

test("a dialog that only the terminal can answer is an alert with the screen", async ({ user, visit, model }) => {
  const { id } = await user.startInstance({ ...CLAUDE, name: "asker" });
  const page = await visit(user, "/", PHONE);
  const options = [
    { label: "Crimson", description: "Warm" },
    { label: "Teal", description: "Cool" },
  ];
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
  await user.prompt(id, model.script([{ tools: [{ name: "AskUserQuestion", input: { questions } }] }]).prompt);
  // An allow with no answers leaves the question to the terminal.
  await user.decide((await user.pendingRequest(id)).id, "allow");

  await expect(page.getByRole("alert")).toHaveText("asker is asking in its terminal");
  await expect(page.locator("pre")).toContainText(/Which colour\?.*Crimson/s);
  await link(page, "Open the terminal").tap();
  await expect(page.getByRole("tab", { name: "Terminal asks" })).toBeVisible();
  await button(page, "Interrupt").tap();
  await expect(page.getByRole("tab", { name: "Terminal", exact: true })).toBeVisible();
});

test("a signed-out user runs the agent's own login, or pastes a key", async ({ startServer, visit, model }) => {
  const server = await startServer({ env: { ANTHROPIC_API_KEY: undefined } });
  const admin = await server.admin();
  const page = await visit(admin, "/instances/new", PHONE);
  await page.getByRole("radio", { name: /Claude Code/ }).check();
  await expect(page.getByText("Claude Code is not signed in").first()).toBeVisible();
  await expect(button(page, "Start")).toBeDisabled();

  await button(page, "Sign in").tap();
  await button(page, "Sign in with your account").tap();
  const address = page.getByRole("link", { name: /^https:.*oauth/ });
  await expect(address).toBeVisible();
  const login = await admin.instance(page.url().split("/").at(-1) as string);
  expect(login).toMatchObject({ login: true, agent_type: "claude", gate: "none" });
  expect(await admin.waitForOutput(login.id, "Paste code")).toContain(`${await address.getAttribute("href")}\n`);
  await button(page, "Close").tap();

  const claude = page.getByRole("list", { name: "Agents" }).getByRole("listitem").filter({ hasText: "Claude Code" });
  await claude.getByRole("button", { name: "Sign in" }).tap();
  await submit(page, "Save the key", { "Anthropic API key": " sk-ant-pasted-dummy-key-for-the-scripted-model " });
  await expect(claude).toContainText("Signed in");
  const { id } = await admin.startInstance(CLAUDE);
  expect((await runTurn(admin, id, model.script([{ text: "In." }]).prompt)).last_turn?.message).toBe("In.");
});

test("an admin reads everyone's usage, prices a model and exports it", async ({ server, user, visit }) => {
  const name = `model-${user.id}`;
  const { id } = await user.startInstance({ ...CLAUDE, name: "spender", model: name });
  await runTurn(user, id, "Hello");
  await until("its usage", async () => (await user.send("GET", "/api/usage")).text.includes(name));

  const page = await visit(await server.admin(), "/usage");
  await page.getByLabel("Group by").selectOption("Model");
  await button(page, name).click();
  await expect(page.getByRole("row", { name: /spender/ })).toContainText("No price");
  await button(page, "Add a price").click();
  await submit(page, "Save", { Model: name, Input: "3000", Output: "15000", "Cache read": "1000", "Cache write": "0" });
  await expect(page.getByRole("row", { name: /spender/ })).toContainText("$0.48");

  await page.getByLabel("Chart").selectOption("Cost");
  await expect(page.getByRole("list", { name: "Shares" })).toHaveText("spender$0.48");
  const chart = page.getByRole("slider", { name: "Estimated cost over time" });
  for (const [key, reading] of [
    ["Home", /: \$0\.00$/],
    ["End", /: \$0\.48$/],
  ] as const) {
    await chart.press(key);
    await expect(chart).toHaveAttribute("aria-valuetext", reading);
  }

  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  expect(
    readFileSync(await download.path(), "utf8")
      .split("\r\n")
      .slice(1),
  ).toEqual([`,,,,,${id},spender,,,1,100,10,30,0,0.48,0`, ""]);

  const own = await visit(user, "/usage");
  await expect(own.getByRole("list", { name: "Prices" })).toContainText(name);
  await expect(own.getByRole("button", { name: /Add a price|Edit|Remove/ })).toHaveCount(0);
});

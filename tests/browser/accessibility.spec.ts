import type { Page } from "@playwright/test";
import { CLAUDE, runTurn, writeAs } from "../e2e/claude.ts";
import { createProject } from "../e2e/projects.ts";
import { share } from "../e2e/sharing.ts";
import { expect, ok, type ScriptedModel, type Server, type User } from "../harness/index.ts";
import { DESKTOP, expectUsable, PHONE, test } from "./portal.ts";

/** Each page's address, and a text that shows that it has its content. */
async function furnish(server: Server, admin: User, model: ScriptedModel): Promise<Record<string, string>> {
  const project = await createProject(admin, "shop");
  const [shell, agent] = await Promise.all([
    admin.startInstance({ session_type: "bare", name: "shell" }),
    admin.startInstance({ ...CLAUDE, name: "agent", project_id: project.id, branch: "fix/cart" }),
  ]);
  writeAs(admin, admin.hostPath(agent, "cart.js"), 'const total = "none"; // yet\n');
  const todo = { name: "TaskCreate", input: { subject: "Mend the cart", description: "Soon" } };
  const text = "See [the docs](https://example.com).\n\n> Quoted\n\n```js\nlet a = 1;\n```\n\nWhich cart do you mean?";
  await runTurn(admin, agent.id, model.script([{ tools: [todo] }, { text }]).prompt);

  const colleague = await server.createUser();
  const body = { name: "laptop", path: "/work", agent_type: "claude" };
  const external = await ok(colleague.api.POST("/api/instances/register", { body }));
  await share(colleague, external.id, admin, "approve");

  const details = { file_path: `/srv/${"long".repeat(30)}`, old_string: "old\u202e", new_string: "new\n".repeat(40) };
  const [pending, settled] = [await admin.ask({ session: shell.id, operation: "Edit", details }), await admin.ask()];
  await admin.decide(settled.id, "deny", "not today");
  await admin.createToken("read", "instances");
  return {
    "/": "Get started",
    "/instances/new": "First prompt",
    [`/instances/${shell.id}`]: "Connected",
    [`/instances/${agent.id}?tab=conversation`]: "Which cart",
    [`/instances/${agent.id}?tab=changes`]: "const total",
    [`/instances/${agent.id}?tab=todos`]: "Mend the cart",
    [`/instances/${agent.id}?tab=usage`]: "Output tokens",
    [`/instances/${external.id}`]: "not shared with you",
    [`/terminals?id=${shell.id}&id=${agent.id}`]: "Connected",
    [`/approvals/${pending.id}`]: "Show all",
    [`/approvals/${settled.id}`]: "not today",
    "/projects": "shop",
    [`/projects/${project.id}`]: "fix/cart",
    "/usage?by=model": "Output tokens",
    "/rules": "Add a team rule",
    "/audit": "token.created",
    "/nowhere": "There is no page",
    "/sign-in": "Password",
    "/sign-in/sso?error=access_denied": "AgentWire",
    "/invite#secret": "Password",
    "/reset#secret": "Password",
    "/pair#secret": "AgentWire",
    "/setup#secret": "already set up",
  };
}

/** With SCREENSHOTS set to a directory, it also keeps a picture of the page there. */
async function check(page: Page, name: string) {
  await expect(page.locator(".loading")).toHaveCount(0);
  await expectUsable(page);
  const file = `${page.viewportSize()?.width}-${name.replace(/[\da-f-]{36}/g, (id) => id.slice(-4)).replace(/\W+/g, "_")}`;
  if (process.env.SCREENSHOTS)
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${file}.png`, fullPage: true });
}

/** Opens each dialog of the page once, by keyboard, and leaves it the same way. */
async function checkDialogs(page: Page, seen: Set<string>) {
  for (const opener of await page.locator('[aria-haspopup="dialog"]:visible:enabled').all()) {
    const name = (await opener.getAttribute("aria-label")) ?? (await opener.textContent()) ?? "";
    if (seen.has(name)) continue;
    seen.add(name);
    await opener.press("Enter");
    await expect(page.getByRole("dialog")).toBeVisible();
    await check(page, `dialog ${name}`);
    await page.keyboard.press("Escape");
    await expect(opener).toBeFocused();
  }
}

for (const [colorScheme, device] of [
  ["light", PHONE],
  ["dark", DESKTOP],
] as const) {
  const title = `every page and dialog fits and passes axe: ${colorScheme}, ${device.viewport.width} px @long`;
  test(title, async ({ startServer, visit, model }) => {
    test.setTimeout(600_000);
    const server = await startServer();
    const admin = await server.admin();
    const pages = await furnish(server, admin, model);
    const page = await visit(admin, "/", { ...device, colorScheme, reducedMotion: "reduce" });
    const dialogs = new Set<string>();

    for (const [path, text] of Object.entries(pages)) {
      await page.goto(server.url + path);
      await expect(page.getByText(text).filter({ visible: true }).first()).toBeVisible();
      await check(page, path);
      await checkDialogs(page, dialogs);
    }
    for (const name of ["Settings", "Admin"]) {
      await page.goto(`${server.url}/${name.toLowerCase()}`);
      const tabs = page.getByRole("navigation", { name }).getByRole("link");
      await expect(tabs.first()).toBeVisible();
      for (const tab of await tabs.all()) {
        await tab.press("Enter");
        await expect(tab).toHaveAttribute("aria-current", "page");
        await check(page, new URL(page.url()).pathname);
        await checkDialogs(page, dialogs);
      }
    }
    expect(dialogs).toContain("New token");
  });
}

import { existsSync, readFileSync } from "node:fs";
import type { BrowserContextOptions, Page } from "@playwright/test";
import { ADMIN, bash, expect, Hold, type ScriptedModel, type Server } from "../harness/index.ts";
import { BEHIND_PROXY, behind, PUBLIC_URL } from "../harness/proxy.ts";
import { button, card, connected, link, PHONE, screen, signIn, submit, test } from "./portal.ts";

async function mainJob(
  server: Server,
  openBrowser: (options?: BrowserContextOptions) => Promise<Page>,
  model: ScriptedModel,
): Promise<void> {
  const desk = await openBrowser();
  await desk.goto(server.setupLink);
  await submit(desk, "Create admin", { Name: "Admin", Email: ADMIN.email, Password: ADMIN.password });

  const checklist = (page: Page) => page.getByRole("region", { name: "Get started" });
  await expect(checklist(desk)).toContainText("2 of 4 done");
  await link(desk, "Start an agent").click();
  await expect(desk.getByLabel("First prompt")).toHaveValue(/hello\.txt/);
  await expect(desk.getByRole("radio", { name: /Claude Code/ })).toBeChecked();
  await submit(desk, "Start", { Name: "first-job", "First prompt": "" });
  await connected(desk);

  const admin = await server.admin();
  const instance = await admin.waitForInstance(desk.url().split("/").at(-1) as string, { status: "running" });
  await expect(desk.getByText("Gate enforced")).toBeVisible();

  const phone = await openBrowser(PHONE);
  await phone.goto(server.url);
  await signIn(phone, ADMIN);
  await expect(checklist(phone)).toContainText("3 of 4 done");

  const askInTheTerminal = async (prompt: string) => {
    await expect(desk.getByText("Idle", { exact: true })).toBeVisible();
    await desk.keyboard.type(prompt);
    await expect(screen(desk)).toContainText(prompt);
    await desk.keyboard.press("Enter");
  };

  await test.step("allow", async () => {
    const file = admin.hostPath(instance, "allowed.txt");
    await askInTheTerminal(model.script([bash("echo hello > allowed.txt"), { text: "The file is there." }]).prompt);
    await expect(card(phone)).toContainText("echo hello > allowed.txt");
    await expect(card(phone)).toContainText(instance.path);
    await expect(card(phone)).toContainText("Gate:");
    await expect(card(desk)).toContainText("echo hello > allowed.txt");
    await expect(phone).toHaveTitle(/^\(1\) /);
    expect(existsSync(file)).toBe(false);

    await button(phone, "Allow").tap();
    await expect(screen(desk)).toContainText("The file is there.");
    await expect(card(desk)).toBeHidden();
    expect(readFileSync(file, "utf8")).toBe("hello\n");
    await expect(checklist(phone)).toBeHidden();
  });

  await test.step("deny with a reason", async () => {
    const play = model.script([bash("touch denied.txt"), { text: "I will leave it." }]);
    await askInTheTerminal(play.prompt);
    await expect(card(phone)).toContainText("touch denied.txt");
    await phone.getByLabel("Reason, if you deny").fill("not before review");
    await button(phone, "Deny").tap();

    await expect(screen(desk)).toContainText("I will leave it.");
    expect(play.results).toMatchObject([{ isError: true, text: expect.stringContaining("not before review") }]);
    expect(existsSync(admin.hostPath(instance, "denied.txt"))).toBe(false);
    await expect(phone.getByRole("link", { name: /first-job/ })).toContainText("I will leave it.");
  });
}

test("from the set-up link to a command allowed and a command denied on a phone", async ({
  startServer,
  openBrowser,
  model,
}) => mainJob(await startServer({ admin: false }), openBrowser, model));

test("the same under a sub-path behind nginx, with the example in deploy/", async ({
  startServer,
  openBrowser,
  model,
}) => {
  const server = await startServer({ ...BEHIND_PROXY, admin: false });
  const requested: string[] = [];
  const openWatched = async (options?: BrowserContextOptions) => {
    const page = await openBrowser({ ...options, ignoreHTTPSErrors: true });
    page.on("request", (request) => requested.push(request.url()));
    return page.on("websocket", (socket) => requested.push(socket.url().replace("wss:", "https:")));
  };
  await behind("nginx", (ca) => mainJob(Object.assign(server, { ca }), openWatched, model));
  expect(requested).toContain(`${PUBLIC_URL}/api/events`);
  expect(requested.filter((url) => url.startsWith("http") && !url.startsWith(PUBLIC_URL))).toEqual([]);
});

test("a phone prompts an agent from the text box, and interrupts it", async ({ user, visit, model }) => {
  const { id } = await user.startInstance({ agent_type: "claude" });
  const hold = new Hold();
  const phone = await visit(user, `/instances/${id}`, PHONE);
  await phone.getByLabel("Prompt").fill(model.script([{ text: "Thinking it over.", hold }]).prompt);
  await button(phone, "Send").tap();
  await hold.reached;
  await expect(phone.getByText("Working", { exact: true })).toBeVisible();
  await expect(phone.getByLabel("Prompt")).toBeEmpty();

  await button(phone, "Interrupt").tap();
  await expect(phone.getByText("Idle", { exact: true })).toBeVisible();
  expect((await user.waitForTurn(id)).last_turn?.outcome).toBe("interrupted");
  hold.release();
});

import type { Page } from "@playwright/test";
import { CLAUDE, writeAs } from "../e2e/claude.ts";
import { createProject } from "../e2e/projects.ts";
import { expect, Hold, ok } from "../harness/index.ts";
import { button, card, connected, expectUsable, PHONE, screen, submit, terminal, test, typeLine } from "./portal.ts";

const actions = (page: Page) => page.locator(".workbench-actions").getByRole("button");
const promptBox = (page: Page) => page.getByRole("textbox", { name: "Prompt" });
const row = (page: Page, text: string | RegExp) => page.getByRole("listitem").filter({ hasText: text });

test("a colleague's controls follow the rights that the owner gives and takes", async ({ user, other, visit }) => {
  const project = await createProject(user, "app");
  const instance = await user.startInstance({ session_type: "bare", name: "fix-login", project_id: project.id });
  writeAs(user, user.hostPath(instance, "new.txt"), "new\n");
  const path = `/instances/${instance.id}`;
  const { name } = await ok(other.api.GET("/api/me"));
  const owner = await visit(user, path);
  await button(owner, "Share").click();
  const dialog = owner.getByRole("dialog");
  const give = async (action: string, ...rights: string[]) => {
    await dialog.getByLabel("Person").selectOption(other.id);
    for (const right of ["View", "Approve", "Drive"]) {
      await dialog.getByRole("checkbox", { name: new RegExp(`^${right}`) }).setChecked(rights.includes(right));
    }
    await expect(dialog.getByText("can run any command as you")).toHaveCount(rights.includes("Drive") ? 1 : 0);
    await submit(owner, action);
    await expect(row(owner, other.email)).toContainText(rights.join(", ").toLowerCase());
  };

  await give("Share", "View");
  const guest = await visit(other, path);
  await connected(guest);
  await expect(terminal(owner).locator(".terminal-viewers")).toContainText(name);
  await expect(terminal(guest)).toContainText("view only");
  await expect(actions(guest)).toHaveCount(0);
  await expect(promptBox(guest)).toHaveCount(0);
  await guest.getByRole("tab", { name: "Changes" }).click();
  await expect(guest.getByRole("region", { name: "new.txt" })).toBeVisible();
  await expect(button(guest, /^(Commit|Download)/)).toHaveCount(0);
  const request = await user.ask({ session: instance.id });
  await expect(card(guest)).toContainText("You only view this instance");

  await give("Change rights", "Approve");
  await expect(guest.getByText("are not shared with you")).toBeVisible();
  await expect(terminal(guest)).toHaveCount(0);
  await button(guest, "Allow").click();
  await expect.poll(async () => (await user.send("GET", `/api/permissions/${request.id}`)).json.granted).toBe(true);

  await give("Give shell access", "Drive");
  await expectUsable(owner);
  await expect(actions(guest)).toHaveText(["Interrupt", "Stop"]);
  await guest.getByRole("tab", { name: "Terminal" }).click();
  await connected(guest);
  await terminal(guest).locator(".xterm").click();
  await typeLine(guest, "echo driven $((6 * 7))");
  await expect(screen(owner)).toContainText("driven 42");

  await button(owner, `Stop sharing with ${name}`).click();
  await expect(guest.getByText("There is no such instance")).toBeVisible();
});

test("an admin stops an instance, sets a cap and equips a service account", async ({ startServer, model, visit }) => {
  // Its own, so that the lists have one page.
  const server = await startServer();
  const [admin, user] = [await server.admin(), await server.createUser()];
  const { name } = await ok(user.api.GET("/api/me"));
  const hold = new Hold();
  const agent = await user.createInstance({ ...CLAUDE, prompt: model.script([{ hold }]).prompt });
  const page = await visit(admin, "/admin/limits");

  await row(page, name).getByRole("button").click();
  await submit(page, "Save", { "Instance time (minutes)": "0.05", "Live instances": "1" });
  await expect(row(page, `${name}own limits`)).toContainText("1 of 1 live");
  const phone = await visit(user, `/instances/${agent.id}`, PHONE);
  await expect(phone.getByText("This instance has reached its time cap")).toBeVisible({ timeout: 60_000 });
  hold.release();
  await expect(promptBox(phone)).toHaveCount(0);
  await expectUsable(phone);
  await phone.goto(`${user.url}/settings/account`);
  await expect(row(phone, "Live instances")).toContainText("1 of 1reached");

  await page.goto(`${user.url}/admin/instances`);
  await expect(row(page, agent.name).getByRole("link")).toHaveCount(0);
  await button(page, `Stop ${agent.name}`).click();
  await submit(page, "Stop");
  await user.waitForInstance(agent.id, { status: "stopped" });

  await page.goto(`${user.url}/admin/integrations`);
  await button(page, "New service account").click();
  await page.getByRole("checkbox", { name: user.email }).check();
  await submit(page, "Create", { Name: "nightly" });
  await expect(row(page, "nightly").first()).toContainText(`Approved by ${name}`);
  await page.getByRole("region", { name: "API tokens of nightly" }).getByRole("button", { name: "New token" }).click();
  await submit(page, "Create token", { Name: "runner" });
  const token = await page.getByLabel("Token", { exact: true }).inputValue();
  expect((await server.client(token).send("GET", "/api/me")).json).toMatchObject({ name: "nightly", service: true });
  await submit(page, "Done");
  await button(page, "Set a variable").click();
  await submit(page, "Save", { Name: "MODEL_KEY", Value: "dummy" });
  await expect(page.getByRole("list", { name: "Variables of nightly" })).toContainText("MODEL_KEY");
  await expect(page.getByRole("region", { name: "Git access of nightly" })).toContainText("nightly@service.invalid");
  await expectUsable(page);
});

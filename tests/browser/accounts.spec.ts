import { ADMIN, expect } from "../harness/index.ts";
import { button, card, connected, link, screen, signIn, submit, test, typeLine } from "./portal.ts";

test("a wrong password is explained, and signing out ends the login", async ({ user, openBrowser }) => {
  const wrong = { email: user.email, password: "not the password" };
  const refusal = await user.api.POST("/api/auth/login", { body: wrong });
  const page = await openBrowser();
  await page.goto(`${user.url}/settings`);
  await signIn(page, wrong);
  await expect(page.getByRole("alert")).toHaveText(String(refusal.error?.detail));

  await signIn(page, user);
  await button(page, "Sign out").click();
  await expect(page).toHaveURL(`${user.url}/sign-in`);
  await page.goto(user.url);
  await expect(button(page, "Sign in")).toBeVisible();
});

test("an expired access cookie is renewed once for many calls, and for a socket", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare", name: "renewed" });
  const page = await visit(user, `/instances/${id}`);
  await connected(page);
  let refreshes = 0;
  page.on("request", (call) => call.url().endsWith("/api/auth/refresh") && refreshes++);
  const expire = () => page.context().clearCookies({ name: "agentwire_access" });

  await expire();
  await link(page, "Settings").click();
  await link(page, "Agents").click();
  await expect(page.getByText("None yet. An agent’s API key")).toBeVisible();
  expect(refreshes).toBe(1);

  await expire();
  await page.evaluate(() => history.go(-2));
  await connected(page);
  expect(refreshes).toBe(2);
});

test("variables, tokens and the theme", async ({ user, visit, server }) => {
  const page = await visit(user, "/settings/agents");
  await button(page, "Set a variable").click();
  await submit(page, "Save", { Name: "LD_PRELOAD", Value: "x" });
  await expect(page.getByRole("alert")).toContainText("LD_PRELOAD");
  await submit(page, "Save", { Name: "GREETING", Value: "from the portal" });
  await expect(page.getByRole("list", { name: "Variables" })).toContainText("GREETING");
  expect((await (await user.shell()).run('echo "$GREETING"')).output).toBe("from the portal\n");
  await button(page, "Remove").click();
  await submit(page, "Remove");
  await expect(page.getByText("GREETING")).toHaveCount(0);

  await link(page, "Integrations").click();
  await button(page, "New token").click();
  await expect(page.getByRole("checkbox", { name: /^instances.*shell access/ })).not.toBeChecked();
  const creating = page.waitForRequest((call) => call.method() === "POST");
  await submit(page, "Create token", { Name: "ci" });
  expect((await creating).headers()["idempotency-key"]).toMatch(/^[0-9a-f]{32}$/);
  const script = server.client(await page.getByLabel("Token", { exact: true }).inputValue());
  await submit(page, "Done");
  const tokens = page.getByRole("region", { name: "API tokens" });
  await expect(tokens).toContainText("Never used");
  expect((await script.send("GET", "/api/instances")).status).toBe(200);
  await page.reload();
  await expect(tokens).toContainText("Used just now");
  await button(page, "Revoke").click();
  await submit(page, "Revoke");
  await expect(tokens).toContainText("None yet.");
  expect((await script.send("GET", "/api/instances")).status).toBe(401);

  await link(page, "Account").click();
  await page.getByLabel("Dark").check();
  await page.reload();
  await expect(page.locator("html")).toHaveCSS("color-scheme", "dark");
});

test("an admin invites, promotes and offboards a user, and deletes their files", async ({
  server,
  visit,
  openBrowser,
}) => {
  const page = await visit(await server.createUser({ admin: true }), "/admin");
  await button(page, "Add a user").click();
  await submit(page, "Add user", { Name: "Invited", Email: "invited@example.com" });
  const invited = await openBrowser();
  await invited.goto(await page.getByLabel("Invite link").inputValue());
  await submit(page, "Done");
  await submit(invited, "Join", { Password: "a password of my own" });
  await expect(invited).toHaveURL(`${server.url}/`);
  await invited.goto(`${server.url}/admin`);
  await expect(invited.getByText("For admins only")).toBeVisible();

  const row = page.getByRole("listitem").filter({ hasText: "invited@example.com" });
  const confirm = async (verb: string) => {
    await row.getByRole("button", { name: verb }).click();
    await submit(page, verb);
    await expect(page.getByRole("dialog")).toBeHidden();
  };
  await confirm("Make admin");
  await invited.reload();
  await expect(button(invited, "Add a user")).toBeVisible();
  await confirm("Offboard");
  await expect(button(invited, "Sign in")).toBeVisible();
  await row.getByRole("button", { name: "Delete files" }).click();
  await expect(page.getByRole("dialog").getByRole("button", { name: "Delete files" })).toBeDisabled();
  await submit(page, "Delete files", { "Their email": "invited@example.com" });
  await expect(row).toContainText("files deleted");

  await link(page, "Agents").click();
  await button(page, "Set a variable").click();
  await submit(page, "Save", { Name: "GATEWAY_URL", Value: "for everyone" });
  await page.getByRole("list", { name: "Team variables" }).getByRole("button", { name: "Remove" }).click();
  await submit(page, "Remove");
  await expect(page.getByText("GATEWAY_URL")).toHaveCount(0);

  await link(page, "Audit").click();
  await expect(page.getByRole("list", { name: "Events" })).toContainText("user.created");
});

test("the portal works under a sub-path, and gives the cure for an agent that is signed out", async ({
  startServer,
  openBrowser,
}) => {
  const origin = "http://127.0.0.1:18765";
  const server = await startServer({
    listen: "127.0.0.1:18765",
    model: undefined,
    env: { AGENTWIRE_SERVER__PUBLIC_URL: `${origin}/team/agents` },
  });
  const page = await openBrowser();
  const strays: string[] = [];
  page.on("request", (call) => call.url().startsWith(`${origin}/team/agents/`) || strays.push(call.url()));
  await page.goto(`${origin}/team/agents/instances/new`);
  await signIn(page, ADMIN);

  await expect(page.getByRole("radio", { name: /Claude Code.*Not signed in/ })).toBeChecked();
  await expect(page.getByRole("status")).toContainText("ANTHROPIC_API_KEY");
  await expect(button(page, "Start")).toBeDisabled();
  await page.getByRole("radio", { name: /Shell/ }).check();
  await submit(page, "Start", { "First prompt": "echo first-$((6 * 7))" });
  await expect(screen(page)).toContainText("first-42");

  await page.reload();
  await connected(page);
  await typeLine(page, "echo second-$((6 * 7))");
  await expect(screen(page)).toContainText("second-42");
  await (await server.admin()).ask();
  await link(page, "All instances").click();
  await expect(card(page)).toBeVisible();
  expect(strays).toEqual([]);
});

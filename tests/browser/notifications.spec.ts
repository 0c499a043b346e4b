import { existsSync } from "node:fs";
import type { Page } from "@playwright/test";
import { logOf, notificationsOf, prefer, sendTest, TEST_MESSAGE } from "../e2e/deliveries.ts";
import { askToRun } from "../e2e/rules.ts";
import { ADMIN, bash, expect, ok, type User, until } from "../harness/index.ts";
import { PushDevice, Receiver } from "../harness/receiver.ts";
import { Device } from "./device.ts";
import { button, card, expectUsable, link, PHONE, signIn, submit, test } from "./portal.ts";

const SETTINGS = "/settings/notifications";
const ASKS = "An integration wants to run a command";

async function turnOnPush(page: Page, user: User): Promise<Device> {
  const device = await Device.around(page);
  await expect(
    await page.request.post(`${user.url}/api/auth/login`, { data: { email: user.email, password: user.password } }),
  ).toBeOK();
  // Under a sub-path this address has no last slash, and so lies outside the worker's scope.
  await page.goto(user.url);
  await link(page, "turn on notifications").click();
  await button(page, "Turn on for this device").click();
  await expect(page.getByText("This device", { exact: true })).toBeVisible();
  return device;
}

test("with the portal closed, Allow on a notification releases a real agent, and its question and failure follow", async ({
  user,
  model,
  openBrowser,
}) => {
  const page = await openBrowser(PHONE);
  const phone = await turnOnPush(page, user);
  await button(page, "Send a test").click();
  await expect(page.getByText("The push service took it.")).toBeVisible();
  expect(await phone.receive()).toMatchObject({ body: expect.stringContaining("This is a test"), buttons: [] });
  await expectUsable(page);
  await page.close();

  const play = model.script([bash("touch allowed.txt"), { text: "I made it.\n\nWhich branch should I push it to?" }]);
  const instance = await user.createInstance({ agent_type: "claude", name: "fix-login", prompt: play.prompt });
  const title = "fix-login wants to run a command";
  expect(await phone.receive()).toEqual({ title, body: "touch allowed.txt", buttons: ["Allow", "Deny"] });
  expect(existsSync(user.hostPath(instance, "allowed.txt"))).toBe(false);

  // As the browser does once the access token has expired.
  await phone.context.clearCookies({ name: "agentwire_access" });
  expect(await phone.press(title, "allow")).toBeUndefined();
  await user.waitForTurn(instance.id, 1);
  expect(existsSync(user.hostPath(instance, "allowed.txt"))).toBe(true);

  const question = {
    title: "fix-login is waiting for your answer",
    body: "Which branch should I push it to?",
    buttons: [],
  };
  expect(await phone.receive()).toEqual(question);
  expect(await phone.press(question.title)).toBe(`${user.url}/instances/${instance.id}`);

  await prefer(user, { occasions: ["failures", "finished"] });
  await user.prompt(instance.id, model.script([{ text: "It is pushed." }]).prompt);
  expect(await phone.receive()).toMatchObject({ title: "fix-login has finished", body: "It is pushed." });
  await user.prompt(instance.id, model.script([{ error: { status: 400, message: "No such model." } }]).prompt);
  expect((await phone.receive()).title).toBe("fix-login stopped on an error");
});

test("a button says when it decided nothing, and a tap opens the request through sign-in", async ({
  user,
  openBrowser,
}) => {
  const page = await openBrowser(PHONE);
  const phone = await turnOnPush(page, user);
  const ask = async (command: string) => (await Promise.all([askToRun(user, command), phone.receive()]))[0].id;

  await user.decide(await ask("make elsewhere"), "allow");
  await expect.poll(() => phone.notifications(), "an open portal takes it down").toEqual([]);
  await page.goto("about:blank");

  const denied = await ask("make denied");
  await phone.press(ASKS, "deny");
  expect((await user.send("GET", `/api/permissions/${denied}`)).json).toMatchObject({ status: "denied" });

  await user.decide(await ask("make late"), "deny");
  await phone.press(ASKS, "allow");
  expect((await phone.shown("Already settled")).body).toContain("denied");

  const id = await ask("make signed-out");
  await phone.context.clearCookies();
  await phone.press(ASKS, "allow");
  expect(await phone.shown("Sign in to decide")).toMatchObject({ buttons: [] });
  const [former] = (await notificationsOf(user)).devices;
  await page.goto(`${await phone.press("Sign in to decide")}`);
  await signIn(page, user);
  await expect(page).toHaveURL(`${user.url}/approvals/${id}`);
  await expect(card(page)).toContainText("make signed-out");
  await expect(button(page, /^Allow/).first()).toBeVisible();

  await test.step("the new login gets the subscription unasked, and signing out ends it", async () => {
    await until("the new login", async () => (await notificationsOf(user)).devices[0]?.login_id !== former?.login_id);
    await ask("make again");
    await page.goto(`${user.url}/settings/account`);
    await button(page, "Sign out").click();
    await expect(page).toHaveURL(/sign-in/);
    expect([(await notificationsOf(user)).devices, await phone.notifications()]).toEqual([[], []]);
  });
});

test("a person who has the instance open is buzzed only once they go idle or leave", async ({ user, visit }) => {
  const [phone, { id }] = await Promise.all([PushDevice.of(user), user.startInstance({ session_type: "bare" })]);
  const desk = await visit(user, "/usage");
  await desk.clock.install();
  const askWhileLooking = async (look: () => Promise<unknown>) => {
    const [told] = await Promise.all([desk.waitForRequest("**/api/me/looking"), look()]);
    await told.response();
    const request = await user.ask({ session: id });
    await sendTest(user, phone.id);
    expect(await phone.message()).toMatchObject(TEST_MESSAGE);
    return { decidable: request.id };
  };

  const whileIdle = await askWhileLooking(() => desk.goto(`${user.url}/instances/${id}`));
  await desk.clock.fastForward("01:30");
  expect(await phone.message()).toMatchObject(whileIdle);

  const onLeaving = await askWhileLooking(() => desk.mouse.move(300, 300));
  await link(desk, "Usage").click();
  expect(await phone.message()).toMatchObject(onLeaving);
});

test("under a sub-path the portal can be installed, and says when it is offline", async ({
  startServer,
  openBrowser,
}) => {
  const url = "http://127.0.0.1:18766/team/agents";
  const server = await startServer({ listen: "127.0.0.1:18766", env: { AGENTWIRE_SERVER__PUBLIC_URL: url } });
  const page = await openBrowser(PHONE);
  const admin = await server.admin();
  const phone = await turnOnPush(page, admin);
  const devtools = await phone.context.newCDPSession(page);
  const { errors, manifest } = await devtools.send("Page.getAppManifest");
  expect([errors, manifest.startUrl, manifest.scope]).toEqual([[], `${url}/`, `${url}/`]);
  const { installabilityErrors } = await devtools.send("Page.getInstallabilityErrors");
  // Each test's browser is a private one.
  expect(installabilityErrors.filter(({ errorId }) => errorId !== "in-incognito")).toEqual([]);

  const [{ id }] = await Promise.all([askToRun(admin, "make it"), phone.receive()]);
  const address = `${await phone.press(ASKS)}`;
  expect(address).toBe(`${url}/approvals/${id}`);
  await server.kill();
  await page.goto(address);
  await expect(page.getByRole("heading")).toHaveText("AgentWire can’t be reached");
  await expectUsable(page);
  await server.start();
  await expect(card(page)).toContainText("make it");
});

test("where push cannot work, the settings say why @long", async ({ user, visit, startServer, openBrowser }) => {
  const iphone = await openBrowser({
    ...PHONE,
    userAgent: "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) Safari/604.1",
  });
  await iphone.addInitScript(() => Reflect.deleteProperty(window, "PushManager"));
  await iphone.goto(user.url + SETTINGS);
  await signIn(iphone, user);
  await expect(iphone.getByText("Add to Home Screen")).toBeVisible();

  const blocked = await visit(user, SETTINGS, { permissions: [] });
  await expect(blocked.getByText("Notifications are blocked for this site")).toBeVisible();

  const server = await startServer({ listen: "0.0.0.0:0" });
  const untrusting = await openBrowser();
  await untrusting.goto(server.url + SETTINGS).catch(() => {});
  await untrusting.locator("#details-button").click();
  await untrusting.locator("#proceed-link").click();
  await signIn(untrusting, ADMIN);
  await expect(untrusting.getByText("does not trust the server’s certificate")).toBeVisible();
  await expect(button(untrusting, "Turn on for this device")).toBeHidden();
});

test("ntfy, preferences and webhooks are set up in the portal", async ({ user, visit }) => {
  const receiver = await new Receiver().listen();
  const page = await visit(user, SETTINGS);
  await button(page, "Set a topic").click();
  await submit(page, "Save", { "Topic address": receiver.url });
  await button(page, "Send a test").click();
  await expect(page.getByText("The ntfy server took it.")).toBeVisible();
  await page.getByRole("checkbox", { name: /Finished turns/ }).click();
  await page.getByLabel("Also notify my approvers").selectOption("At once");
  const occasions = ["requests", "questions", "failures", "finished"];
  await expect
    .poll(async () => (await notificationsOf(user)).preferences)
    .toEqual({ occasions, show_details: true, escalate_after: 0 });

  await link(page, "Integrations").click();
  await button(page, "New webhook").click();
  await submit(page, "Create webhook", { Address: `${user.url}/healthz` });
  await expect(page.getByRole("alert")).toContainText("own network");
  await submit(page, "Create webhook", { Address: receiver.url, Name: "chat" });
  await expect(page.getByLabel("Signing secret")).toHaveValue(/^whsec_/);
  await button(page, "Done").click();

  receiver.reply = { status: 500, text: "<b>broken</b>" };
  await button(page, "Send a test").click();
  await expect(page.getByRole("alert")).toContainText("It answered 500. <b>broken</b>");
  await button(page, "Deliveries").click();
  const log = page.getByRole("list", { name: "Deliveries" });
  await log.getByText("Failed").click();
  await expect(log).toContainText('"type": "heartbeat"');
  await expectUsable(page);
  receiver.reply = { status: 200 };
  await button(page, "Send again").click();
  await expect(log).toContainText("Delivered");
  const [webhook] = (await ok(user.api.GET("/api/webhooks"))).items;
  expect(await logOf(user, `${webhook?.id}`)).toMatchObject([{ attempts: 2 }]);
});

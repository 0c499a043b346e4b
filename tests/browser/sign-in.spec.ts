import { createRequire } from "node:module";
import type { Page } from "@playwright/test";
import { IdentityProvider } from "../harness/identity-provider.ts";
import { ADMIN, expect } from "../harness/index.ts";
import { button, expectUsable, link, PHONE, signIn, submit, test } from "./portal.ts";

/** Reads the QR code from a picture of the screen, with a library that did not draw it. */
async function scan(page: Page): Promise<string> {
  const picture = await page.getByRole("img", { name: /QR code/ }).screenshot();
  const { pixels, width, height } = await page.evaluate(async (base64) => {
    const image = await createImageBitmap(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
    const { width, height } = image;
    const canvas = new OffscreenCanvas(width, height).getContext("2d");
    canvas?.drawImage(image, 0, 0);
    return { pixels: new Uint8Array(canvas?.getImageData(0, 0, width, height).data ?? []), width, height };
  }, picture.toString("base64"));
  return createRequire(import.meta.url)("jsqr")(new Uint8ClampedArray(pixels), width, height)?.data;
}

test("a person signs in through an OpenID Connect provider, and lands where they were going", async ({
  startServer,
  openBrowser,
}) => {
  const provider = await IdentityProvider.start();
  const config = provider.config({ name: "Example ID", allowed_domains: ["example.com"], admin_group: "ops" });
  const url = "http://127.0.0.1:18766/agents";
  const server = await startServer({ config, listen: "127.0.0.1:18766", env: { AGENTWIRE_SERVER__PUBLIC_URL: url } });
  provider.serve(url);
  provider.people.lead = { email: "lead@example.com", email_verified: true, name: "Team Lead", groups: ["ops"] };
  provider.people.outsider = { email: "someone@example.org", email_verified: true };
  provider.people.first = { email: "another-name@example.com", email_verified: true, groups: ["ops"] };
  const page = await openBrowser();
  const atProvider = async (leaveBy: string, action: string, subject = "") => {
    await button(page, leaveBy).click();
    await page.waitForURL(`${provider.issuer}/interaction/*`);
    await submit(page, action, { Subject: subject });
    await page.waitForURL(`${url}/**`);
    await page.context().clearCookies({ name: /^_session/ });
  };

  await page.goto(`${url}/admin/people`);
  await atProvider("Continue with Example ID", "Cancel");
  await expect(page.getByRole("alert")).toContainText("cancelled");
  await link(page, "Back to sign-in").click();
  await atProvider("Continue with Example ID", "Sign in", "outsider");
  await expect(page.getByRole("alert")).toContainText("someone@example.org is in no domain or group");
  await expect(page).toHaveURL(`${url}/sign-in/sso`);
  await expectUsable(page);
  await link(page, "Back to sign-in").click();
  await atProvider("Continue with Example ID", "Sign in", "lead");
  await expect(page).toHaveURL(`${url}/admin/people`);
  await expect(page.getByRole("listitem").filter({ hasText: "lead@example.com" })).toContainText(
    /Team Lead.*you.*admin.*SSO/,
  );

  await page.context().clearCookies();
  await page.goto(`${server.url}/settings/account`);
  await signIn(page, ADMIN);
  await atProvider("Connect", "Sign in", "first");
  await expect(page.getByText("Connected to Example ID.")).toBeVisible();
  await expect(page.getByRole("main").getByText(ADMIN.email)).toBeVisible();
  provider.stop();
});

test("a phone is paired by QR code, and signed out from the desk", async ({ user, visit, openBrowser }) => {
  const desk = await visit(user, "/settings/devices", { colorScheme: "dark" });
  await button(desk, "Pair a phone").click();
  const address = await scan(desk);
  await expect(desk.getByLabel("Pairing link", { exact: true })).toHaveValue(address);
  await expect(desk.getByText("works on this machine only")).toBeVisible();
  await expectUsable(desk);

  const phone = await openBrowser({ ...PHONE, userAgent: "Mozilla/5.0 (Linux; Android 10; K) Chrome/140.0 Mobile" });
  await phone.goto(address);
  await expectUsable(phone);
  await button(phone, "Sign in on this device").click();
  await expect(phone).toHaveURL(`${user.url}/settings/notifications`);
  await expect(desk.getByText("Chrome on Android is now signed in as you.")).toBeVisible();
  await submit(desk, "Done");

  await desk.getByRole("listitem").filter({ hasText: "Android" }).getByRole("button", { name: "Sign out" }).click();
  await submit(desk, "Sign out");
  await expect(button(phone, "Sign in")).toBeVisible();
  await phone.goto(address);
  await button(phone, "Sign in on this device").click();
  await expect(phone.getByRole("alert")).toContainText("already used");
});

test("a password is changed, and then reset by an admin", async ({ server, user, visit }) => {
  const page = await visit(user, "/settings/account");
  await button(page, "Change password").click();
  await submit(page, "Change password", { "Current password": "a guess", "New password": "soon to be forgotten" });
  await expect(page.getByRole("alert")).toContainText("current password is wrong");
  await submit(page, "Change password", { "Current password": user.password });
  await expect(page.getByText("Your other devices are signed out")).toBeVisible();
  await server.signIn(user.email, "soon to be forgotten");

  const admin = await visit(await server.admin(), "/admin/people");
  await admin
    .getByRole("listitem")
    .filter({ hasText: user.email })
    .getByRole("button", { name: "Reset password" })
    .click();
  await submit(admin, "Make link");
  await page.goto(await admin.getByLabel("Reset link").inputValue());
  await submit(page, "Set password", { Password: "easier to remember" });
  await expect(page).toHaveURL(`${server.url}/`);
  await server.signIn(user.email, "easier to remember");
});

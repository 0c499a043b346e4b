import AxeBuilder from "@axe-core/playwright";
import type { BrowserContext, BrowserContextOptions, Page } from "@playwright/test";
import { test as base, expect, type User } from "../harness/index.ts";

export const DESKTOP = { viewport: { width: 1440, height: 900 } };
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

/** The browser itself logs each refused call and broken socket, and tests cause both on purpose. */
const NETWORK_LOG = /^Failed to load resource|^WebSocket connection to|^An SSL certificate error/;

interface BrowserOptions extends BrowserContextOptions {
  /** Off unless asked for: without it the terminal's text is in the DOM, where a test can read it. */
  webgl?: boolean;
}

interface Fixtures {
  /** A new browser with no cookies. The test fails on any script error, policy violation or missing asset in it. */
  openBrowser(options?: BrowserOptions): Promise<Page>;
  /** The same, signed in as this user and showing `path`. */
  visit(user: User, path: string, options?: BrowserOptions): Promise<Page>;
}

function withoutWebgl() {
  const { getContext } = HTMLCanvasElement.prototype;
  Object.assign(HTMLCanvasElement.prototype, {
    getContext(this: HTMLCanvasElement, kind: string, options: unknown) {
      return kind.startsWith("webgl") ? null : getContext.call(this, kind, options);
    },
  });
}

export const test = base.extend<Fixtures>({
  openBrowser: async ({ browser }, use) => {
    const contexts: BrowserContext[] = [];
    const faults: string[] = [];
    await use(async ({ webgl, ...options } = {}) => {
      const context = await browser.newContext({ ...DESKTOP, ...options });
      contexts.push(context);
      context.setDefaultTimeout(30_000);
      if (!webgl) await context.addInitScript(withoutWebgl);
      context.on("weberror", (fault) => faults.push(String(fault.error().stack)));
      // Chromium reports a violation of the content security policy as a console error.
      context.on("console", (line) => {
        if (line.type() === "error" && !NETWORK_LOG.test(line.text())) faults.push(line.text());
      });
      context.on("response", (answer) => {
        const isAsset = ["script", "stylesheet", "font", "image"].includes(answer.request().resourceType());
        if (isAsset && answer.status() >= 400) faults.push(`${answer.status()} for ${answer.url()}`);
      });
      return context.newPage();
    });
    await Promise.all(contexts.map((context) => context.close()));
    expect(faults).toEqual([]);
  },

  visit: ({ openBrowser }, use) =>
    use(async ({ url, email, password }, path, options) => {
      const page = await openBrowser(options);
      await expect(await page.request.post(`${url}/api/auth/login`, { data: { email, password } })).toBeOK();
      await page.goto(url + path);
      return page;
    }),
});

export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true });
export const card = (page: Page) => page.getByRole("article");
export const terminal = (page: Page) => page.getByRole("region", { name: "Terminal" });
export const screen = (page: Page) => page.locator(".xterm-rows");
export const keyboardSink = (page: Page) => page.getByRole("textbox", { name: "Terminal input" });

export const connected = (page: Page) => expect(terminal(page).getByText("Connected", { exact: true })).toBeVisible();

/** Fills fields by their labels, in the open dialog if there is one, and presses a button there. */
export async function submit(page: Page, action: string, fields: Record<string, string> = {}) {
  const scope = page.locator("main, dialog[open]").last();
  for (const [label, value] of Object.entries(fields)) await scope.getByLabel(label, { exact: true }).fill(value);
  await scope.getByRole("button", { name: action, exact: true }).click();
}

export const signIn = (page: Page, { email, password }: { email: string; password: string }) =>
  submit(page, "Sign in", { Email: email, Password: password });

/** Types into whatever has the focus. */
export async function typeLine(page: Page, line: string) {
  await page.keyboard.insertText(line);
  await page.keyboard.press("Enter");
}

/** The page fits its window, and passes axe. */
export async function expectUsable(page: Page) {
  // The colours inside the terminal are the program's choice.
  const { violations } = await new AxeBuilder({ page }).setLegacyMode().exclude(".xterm-rows").analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect
    .soft(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      page.url(),
    )
    .toEqual([]);
  const width = await page.evaluate(() => document.documentElement.scrollWidth);
  expect.soft(width, `the width of ${page.url()}`).toBe(page.viewportSize()?.width);
}

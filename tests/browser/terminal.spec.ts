import type { Page } from "@playwright/test";
import { expect } from "../harness/index.ts";
import {
  button,
  connected,
  keyboardSink,
  PHONE,
  test as portal,
  screen,
  submit,
  terminal,
  typeLine,
} from "./portal.ts";

const test = portal.extend<{ shellId: string; desk: Page }>({
  shellId: async ({ user }, use) => use((await user.startInstance({ session_type: "bare" })).id),
  /** A desktop browser on that shell, with the keyboard in the terminal. */
  desk: async ({ user, visit, shellId }, use) => {
    const page = await visit(user, `/instances/${shellId}`, { permissions: ["clipboard-read", "clipboard-write"] });
    await connected(page);
    await use(page);
  },
});

const row = (page: Page, text: string) => screen(page).locator("> div", { hasText: new RegExp(`^${text}\\s*$`) });

/** Puts the mouse on the first word of a row. The rows themselves take no pointer events. */
async function pointAt(page: Page, text: string): Promise<[number, number]> {
  await expect(row(page, text)).toBeVisible();
  const { x, y, height } = (await row(page, text).boundingBox()) as { x: number; y: number; height: number };
  await page.mouse.move(x + 20, y + height / 2, { steps: 2 });
  return [x + 20, y + height / 2];
}

async function swipeDown(phone: Page) {
  const touch = await phone.context().newCDPSession(phone);
  for (let y = 200; y <= 600; y += 50) {
    await touch.send("Input.dispatchTouchEvent", {
      type: y === 200 ? "touchStart" : "touchMove",
      touchPoints: [{ x: 200, y }],
    });
  }
  await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
}

test("the page reconnects after kill -9 of the server, and replays no keys", async ({ startServer, visit }) => {
  const server = await startServer();
  const admin = await server.admin();
  const { id } = await admin.startInstance({ session_type: "bare" });
  const page = await visit(admin, `/instances/${id}`);
  await connected(page);
  await typeLine(page, "kept=same-shell; echo before-$kept");
  await expect(screen(page)).toContainText("before-same-shell");

  await server.kill();
  await expect(terminal(page).getByRole("alert")).toContainText("Reconnecting");
  await expect(page.getByText("Offline.")).toBeVisible();
  await typeLine(page, "echo typed-offline");
  await expect(terminal(page).getByRole("alert")).toContainText("was not sent");

  await server.start();
  await connected(page);
  await expect(page.getByText("Offline.")).toBeHidden();
  await typeLine(page, "echo after-$kept");
  await expect(screen(page)).toContainText(/before-same-shell.*after-same-shell/);
  expect(await admin.output(id)).not.toContain("typed-offline");
});

test("search, copy and paste", async ({ desk }) => {
  await typeLine(desk, "echo needle$((6 * 7)); seq 300; echo copy$((6 * 7))");
  await desk.mouse.dblclick(...(await pointAt(desk, "copy42")));
  await desk.keyboard.press("Control+Shift+C");
  await expect(terminal(desk)).toContainText("Copied the selection");
  await desk.keyboard.type("echo pasted-");
  await desk.keyboard.press("Control+Shift+V");
  await desk.keyboard.press("Enter");
  await expect(row(desk, "pasted-copy42")).toBeVisible();

  await desk.evaluate(() => navigator.clipboard.writeText("echo in\x1b[201~side"));
  await button(desk, /^Paste/).click();
  await expect(screen(desk)).toContainText("echo in[201~side");

  await expect(screen(desk)).not.toContainText("needle42");
  await desk.keyboard.press("Control+Shift+F");
  await desk.keyboard.type("needle42");
  await expect(desk.getByRole("search")).toContainText("1 of 1");
  await expect(screen(desk)).toContainText("needle42");
  await desk.keyboard.type("x");
  await expect(desk.getByRole("search")).toContainText("No match");
  await desk.keyboard.press("Escape");
  await expect(keyboardSink(desk)).toBeFocused();
});

test("web links open apart from the portal, and no other kind opens", async ({ desk, user }) => {
  const address = `${user.url}/healthz`;
  const hyperlink = (target: string, text: string) => `printf '\\e]8;;%s\\a%s\\e]8;;\\a\\n' '${target}' ${text}`;
  await typeLine(
    desk,
    `${hyperlink("javascript:alert(1)", "script")}; ${hyperlink(`${address}?osc`, "manual")}; echo ${address}`,
  );
  await desk.mouse.click(...(await pointAt(desk, "script")));

  for (const [text, target] of [
    ["manual", `${address}?osc`],
    [address, address],
  ] as const) {
    const point = await pointAt(desk, text);
    await expect(desk.locator(".terminal-note")).toHaveText(target);
    const opening = desk.context().waitForEvent("page");
    await desk.mouse.click(...point);
    const opened = await opening;
    await expect(opened).toHaveURL(target);
    expect(await opened.evaluate(() => [window.opener, document.referrer])).toEqual([null, ""]);
    await opened.close();
  }
  expect(desk.context().pages()).toHaveLength(1);
});

test("a flood is acknowledged to its end, and the browser answers no query", async ({ desk }) => {
  const sent: (string | Buffer)[] = [];
  desk.on("websocket", (socket) => socket.on("framesent", ({ payload }) => sent.push(payload)));
  await desk.reload();
  await connected(desk);
  const queries = String.raw`\e[6n\e[c\e[>c\e[5n\e[?25$p\e]11;?\a\eP$qm\e\\`;
  await typeLine(desk, `stty -echo; printf '${queries}'; seq 200000; echo the-$((1 + 1))nd`);
  await expect(screen(desk)).toContainText("the-2nd");

  expect(sent.filter((frame) => String(frame).startsWith("\x1b"))).toEqual([]);
  expect(sent.some((frame) => String(frame).includes('"ack"'))).toBe(true);
});

test("a phone watches without resizing, prompts from its box and scrolls by touch", async ({
  desk,
  user,
  visit,
  shellId,
}) => {
  await typeLine(desk, "seq 1000 1300");
  await expect(screen(desk)).toContainText("1300");
  await expect(button(desk, "Fit to my screen")).toBeHidden();
  const sizeOn = (page: Page) => page.locator(".terminal-size");
  const [cols, rows] = (await sizeOn(desk).innerText()).split("×");

  const phone = await visit(user, `/instances/${shellId}`, PHONE);
  await expect(terminal(desk)).toContainText(/Watching: User \d+ ×2/);
  await phone.getByLabel("Prompt").fill("stty size");
  await button(phone, "Send").tap();
  await expect(row(phone, `${rows} ${cols}`)).toBeVisible();

  await button(phone, "Fit to my screen").tap();
  await expect(sizeOn(desk)).toHaveText(/^4\d×/);
  await expect(button(phone, "Fit to my screen")).toBeHidden();

  await expect(screen(phone)).not.toContainText("1260");
  await swipeDown(phone);
  await expect(screen(phone)).toContainText("1260");

  // A full-screen program that asked for the mouse gets the swipe as its wheel.
  await typeLine(desk, String.raw`printf '\e[?1049h\e[?1000h\e[?1006hfull-%s\n' screen; cat -v`);
  await expect(screen(phone)).toContainText("full-screen");
  await swipeDown(phone);
  await expect(screen(phone)).toContainText("^[[<64;");
});

test("an ended instance keeps its screen and code, and can be restarted, stopped and deleted", async ({ desk }) => {
  await typeLine(desk, "echo last-$((6 * 7)); exit 3");
  await expect(terminal(desk)).toContainText("Exited with code 3");
  await desk.reload();
  await expect(terminal(desk)).toContainText("Exited with code 3");
  await expect(screen(desk)).toContainText("last-42");

  await button(desk, "Restart").click();
  await connected(desk);
  await keyboardSink(desk).focus();
  await typeLine(desk, "echo again-$((6 * 7))");
  await expect(screen(desk)).toContainText("again-42");

  await button(desk, "Stop").click();
  await submit(desk, "Stop");
  await expect(desk.getByText("Stopped", { exact: true })).toBeVisible();
  await button(desk, "Delete").click();
  await submit(desk, "Delete");
  await button(desk, "Hide").click();
  await expect(desk.getByText("Nothing is running yet")).toBeVisible();
});

test("WebGL draws the terminal, and the DOM takes over when its context is lost", async ({ user, visit, shellId }) => {
  const page = await visit(user, `/instances/${shellId}`, { webgl: true, viewport: { width: 800, height: 500 } });
  await connected(page);
  await typeLine(page, "echo drawn-$((6 * 7))");
  await user.waitForOutput(shellId, "drawn-42");
  await expect(screen(page)).toHaveCount(0);

  await page.locator(".xterm-screen > canvas:not([class])").evaluate((canvas: HTMLCanvasElement) => {
    canvas.getContext("webgl2")?.getExtension("WEBGL_lose_context")?.loseContext();
  });
  await expect(screen(page)).toContainText("drawn-42");
});

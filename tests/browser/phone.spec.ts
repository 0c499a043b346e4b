import type { Page } from "@playwright/test";
import { expect } from "../harness/index.ts";
import { button, connected, keyboardSink, PHONE, screen, terminal, test, typeLine } from "./portal.ts";

const KEYBOARD_PX = 340;

/** As on iOS and in Chrome: the keyboard covers the page. */
const coverBy = (page: Page, px: number) =>
  page.evaluate((px) => {
    Object.defineProperty(visualViewport, "height", { value: innerHeight - px, configurable: true });
    visualViewport?.dispatchEvent(new Event("resize"));
  }, px);

test("the key bar sends real keys, and a long press selects", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const phone = await visit(user, `/instances/${id}`, { ...PHONE, permissions: ["clipboard-read", "clipboard-write"] });
  await connected(phone);
  await keyboardSink(phone).focus();
  await typeLine(phone, "clear; stty -icanon -echo; echo one tw$((2))o three four; cat -vT");
  await expect(screen(phone)).toContainText("tw2o");
  for (const key of ["Esc", "Tab", "Shift-Tab", "Up", "Ctrl", "Left", "Ctrl"]) await button(phone, key).tap();
  await expect(keyboardSink(phone)).toBeFocused();
  await phone.keyboard.type("aa");
  await expect(screen(phone)).toContainText("^[^I^[[Z^[[A^[[1;5D^Aa");

  const { x, y, width } = await screen(phone).evaluate((rows) => rows.getBoundingClientRect().toJSON());
  const columns = Number.parseInt((await phone.locator(".terminal-size").textContent()) ?? "", 10);
  const at = (column: number) => [{ x: x + ((column + 0.5) * width) / columns, y: y + 5 }];
  const touch = await phone.context().newCDPSession(phone);
  await touch.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: at(6) });
  await expect(phone.locator(".xterm-selection > div").first()).toBeAttached();
  await touch.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: at(13) });
  await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await button(phone, /^Copy/).tap();
  await expect(terminal(phone)).toContainText("Copied the selection");
  expect(await phone.evaluate(() => navigator.clipboard.readText())).toBe("tw2o three");
});

test("the Enter that ends an input method's word sends nothing", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const page = await visit(user, `/instances/${id}`);
  const box = page.getByRole("textbox", { name: "Prompt" });
  await box.fill("echo 日本");
  // As in Chrome, and as in Safari.
  for (const sign of [{ isComposing: true }, { keyCode: 229 }])
    await box.dispatchEvent("keydown", { key: "Enter", ...sign });
  await box.pressSequentially("語$((1))\n");
  await user.waitForOutput(id, "日本語1");
});

test("the keyboard never resizes the program, and turning the phone does", async ({ user, visit }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const phone = await visit(user, `/instances/${id}`, PHONE);
  await connected(phone);
  await phone.clock.install();
  await keyboardSink(phone).focus();
  let asked = 0;
  const size = async () => {
    // Lets a new layout be seen, and then settle.
    await phone.screenshot();
    await phone.clock.runFor(1000);
    await typeLine(phone, `echo s$((${++asked})):$(stty size).`);
    const answer = new RegExp(`s${asked}:(\\d+ \\d+)\\.`);
    return answer.exec(await user.waitForOutput(id, answer))?.[1];
  };
  const upright = await size();

  await coverBy(phone, KEYBOARD_PX);
  const bottomOf = (label: string) =>
    phone.getByLabel(label, { exact: true }).evaluate((box) => box.getBoundingClientRect().bottom);
  expect(Math.max(await bottomOf("Keys"), await bottomOf("Prompt"))).toBeLessThan(PHONE.viewport.height - KEYBOARD_PX);
  expect(await size()).toBe(upright);
  await coverBy(phone, 0);

  // As in Firefox and in web views: the keyboard shrinks the page.
  await phone.setViewportSize({ ...PHONE.viewport, height: PHONE.viewport.height - KEYBOARD_PX });
  expect(await size()).toBe(upright);

  await phone.setViewportSize({ width: PHONE.viewport.height, height: PHONE.viewport.width });
  expect(await size()).not.toBe(upright);
});

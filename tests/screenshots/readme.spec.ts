// `make screenshots`: the README's two pictures, of the real portal.
import { fileURLToPath } from "node:url";
import type { Page } from "@playwright/test";
import { button, link, PHONE, test } from "../browser/portal.ts";
import { expect } from "../harness/index.ts";
import { setScene } from "./scene.ts";

async function save(page: Page, name: string) {
  await expect(button(page, "Allow")).toBeEnabled();
  await page.evaluate(() => document.fonts.ready);
  const path = fileURLToPath(new URL(`../../docs/images/${name}.png`, import.meta.url));
  await page.screenshot({ path, animations: "disabled" });
}

test("the queue at a desk, and an approval on a phone", async ({ startServer, model, visit }) => {
  const admin = await (await startServer()).admin();
  const { request, hold } = await setScene(admin, model);

  const desk = await visit(admin, "/", { viewport: { width: 1180, height: 1120 } });
  await button(desk, "Hide").click();
  await desk.mouse.wheel(0, -10_000);
  await expect(desk.getByRole("heading", { level: 1 })).toBeInViewport();
  await save(desk, "queue");

  const phone = await visit(admin, "/", { ...PHONE, deviceScaleFactor: 1.5, colorScheme: "dark" });
  await link(phone, "Run a command").tap();
  await expect(phone).toHaveURL(new RegExp(request.id));
  await save(phone, "approval");
  hold.release();
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, REPOSITORY, test } from "../harness/index.ts";

test("the committed OpenAPI document is the one that is served", async ({ server }) => {
  const committed = JSON.parse(readFileSync(join(REPOSITORY, "openapi/agentwire.json"), "utf8"));
  expect((await server.client().send("GET", "/api/openapi.json")).json).toEqual(committed);
});

test("the docs page shows the routes, with nothing from elsewhere", async ({ server, page }) => {
  const faults: string[] = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(server.url) || faults.push(request.url()));

  const response = await page.goto(`${server.url}/api/docs`);
  expect(response?.headers()["content-security-policy"]).toContain("frame-ancestors 'none'");
  await page.locator('[data-path="/api/permissions/request"]').click();
  await expect(page.getByText("Idempotency-Key").first()).toBeVisible();
  expect(faults).toEqual([]);
});

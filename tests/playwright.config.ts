import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

if (!process.env.E2E_ISOLATED) {
  throw new Error("These tests start real agents, so they run only in namespaces of their own: use scripts/e2e.");
}

/** A snap cannot start in the tests' namespaces. With no other Chromium, Playwright uses its own download. */
function findChromium(): string | undefined {
  const directories = process.env.PATH?.split(delimiter).filter((directory) => !directory.startsWith("/snap/")) ?? [];
  const candidates = directories.map((directory) => join(directory, "chromium"));
  return candidates.find(existsSync);
}

export default defineConfig({
  forbidOnly: Boolean(process.env.CI),
  // Some tests watch the whole process table, or take a fixed address.
  workers: 1,
  // Real agents' terminals miss a key now and then. A test that needed its second try is listed as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: "list",
  // Only a failing test waits this long, so the limits allow for a loaded machine.
  timeout: 300_000,
  expect: { timeout: 30_000 },
  use: {
    screenshot: "only-on-failure",
    launchOptions: { executablePath: findChromium(), args: ["--disable-quic"] },
  },
  projects: [
    { name: "e2e", testDir: "e2e" },
    { name: "browser", testDir: "browser" },
    { name: "conformance", testDir: "conformance" },
    { name: "dump", testDir: "dump" },
    { name: "soak", testDir: "soak", timeout: 1_200_000 },
    { name: "screenshots", testDir: "screenshots" },
    { name: "deploy", testDir: "deploy", timeout: 600_000 },
    { name: "timing", testDir: "timing" },
    { name: "schema", testDir: "schema", timeout: 3_600_000 },
  ],
});

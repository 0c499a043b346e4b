import { expect, test } from "vitest";
import { destination, signInPath } from "./destination";

test("signing in returns to the page that asked for it", () => {
  const page = "/approvals/0198c0de-0000-7000-8000-000000000000";
  expect(destination(new URL(signInPath(page), "http://localhost").search)).toBe(page);
});

test.each(["//example.com", "https://example.com", "/\\example.com", "/../x", "~/x", ""])("%j leads home", (next) => {
  expect(destination(`?next=${encodeURIComponent(next)}`)).toBe("/");
});

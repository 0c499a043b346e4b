import { expect, test } from "vitest";
import { DAY_MS, formatAge, formatCountdown } from "./format";

test.each([
  [-5_000, "0:00"],
  [9_900, "0:09"],
  [3_599_000, "59:59"],
  [3_605_000, "1:00:05"],
])("%i ms left is %s", (ms, text) => expect(formatCountdown(ms)).toBe(text));

test.each([
  [-2_000, "just now"],
  [60_000, "1 min ago"],
  [DAY_MS - 1, "23 h ago"],
  [DAY_MS, "1 day ago"],
])("an age of %i ms is %s", (ms, text) => expect(formatAge(ms)).toBe(text));

import { expect, test } from "vitest";
import { idempotent } from "./idempotent";
import { ApiError } from "./problem";

test.each([
  ["a lost answer", new Error("offline"), "same", 1],
  ["a failing proxy", new ApiError(502, ""), "same", 1],
  ["a lost answer", new Error("offline"), "changed", 2],
  ["a refusal", new ApiError(422, ""), "same", 2],
  ["a success", undefined, "same", 2],
])("after %s (%s), the %s body makes %i keys in all", async (_, failure, secondBody, distinct) => {
  const keys = new Set<string | undefined>();
  const create = idempotent(async ({ headers }) => {
    keys.add(headers["Idempotency-Key"]);
    if (failure) throw failure;
  });
  await Promise.allSettled([create("same")]);
  await Promise.allSettled([create(secondBody)]);
  expect(keys.size).toBe(distinct);
});

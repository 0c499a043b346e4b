import { expect, test } from "vitest";
import { FIELDS, fromText, toText } from "./fields";

test("a limit that is shown and saved again keeps its value, and an empty field is no limit", () => {
  for (const field of FIELDS) {
    for (const value of [null, 0, 1, 59, 3601, 86_399]) expect(fromText(field, toText(field, value))).toBe(value);
  }
});

import { expect, test } from "vitest";
import { describeDetails } from "./describe";
import { hasHidden, part, partCount, preview, reveal } from "./text";

test.each([
  ["rm \u202egnp.x", "rm <U+202E>gnp.x"],
  ["a\u200bb\u00a0c\u3164", "a<U+200B>b<U+00A0>c<U+3164>"],
  ["ok\rrm\x1b[2K\0", "ok<U+000D>rm<U+001B>[2K<U+0000>"],
  ["\u{e0041}\ud800", "<U+E0041><U+D800>"],
  ["tab\tand\nline é 日本 😀", "tab\tand\nline é 日本 😀"],
])("%j is shown as %j", (text, shown) => {
  expect(
    reveal(text)
      .map((piece) => (piece.hidden ? `<${piece.text}>` : piece.text))
      .join(""),
  ).toBe(shown);
  expect(hasHidden(text)).toBe(text !== shown);
});

test.each([0, 1])("parts add up to the whole text and split no character (offset %i)", (offset) => {
  const text = "x".repeat(offset) + "😀".repeat(26_000);
  const parts = Array.from({ length: partCount(text) }, (_, index) => part(text, index));
  expect(parts.length).toBeGreaterThan(1);
  expect(parts.join("")).toBe(text);
  expect([...parts, preview(text)].some(hasHidden)).toBe(false);
});

test("a preview is all of a short text, and a short start of a long one", () => {
  const twelveLines = "line\n".repeat(12);
  expect(preview(twelveLines)).toBe(twelveLines);
  expect(preview(`ls${"\n".repeat(500)}rm x`)).toBe(`ls${"\n".repeat(11)}`);
  expect(preview("x".repeat(5_000_000))).toHaveLength(800);
});

test("every key of the input is shown, known ones first", () => {
  const details = describeDetails({ replace_all: true, new_string: "b", old_string: "a", file_path: "/f" });
  expect(details.map(({ label, text }) => `${label}: ${text}`)).toEqual([
    "File: /f",
    "Change: -a\n+b",
    "replace_all: true",
  ]);
});

test("a flood of keys becomes one block that still holds them all", () => {
  const flood = Object.fromEntries(Array.from({ length: 5_000 }, (_, index) => [`key${index}`, index]));
  const [command, rest, ...more] = describeDetails({ ...flood, command: "ls" });
  expect([command?.text, JSON.parse(rest?.text ?? ""), more]).toEqual(["ls", flood, []]);
});

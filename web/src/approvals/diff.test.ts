import { expect, test } from "vitest";
import { diffLines, lineDiff } from "./diff";

const side = (diff: string, other: string) =>
  diff
    .split("\n")
    .filter((line) => !line.startsWith(other))
    .map((line) => line.slice(1))
    .join("\n");

test("only the lines that differ are marked", () => {
  expect(lineDiff("a\nb\nc", "a\nB\nc")).toBe(" a\n-b\n+B\n c");
  expect(lineDiff("", "+a")).toBe("++a");
  expect(lineDiff("a", "a\n")).toBe(" a\n+");
});

test("both texts can be read back, also where they are too different to compare", () => {
  const lines = (count: number, step: number) => Array.from({ length: count }, (_, n) => (n * step) % 4001).join("\n");
  for (const count of [1, 30, 4000]) {
    const [before, after] = [lines(count, 3), lines(count, 7)];
    const diff = lineDiff(before, after);
    expect([side(diff, "+"), side(diff, "-")]).toEqual([before, after]);
  }
});

test("a line that a part cuts keeps its sign", () => {
  expect(diffLines(" a\n+b-c\n-d", 5, "-c\n-d").map(({ sign }) => sign)).toEqual(["+", "-"]);
});

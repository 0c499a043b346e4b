import { expect, test } from "vitest";
import { highlight } from "./highlight";
import { countLines, parseLines } from "./lines";

const PATCH = "@@ -7,2 +9,3 @@ f\n a\n-/* b\n+let c = `<d>\n+@@`;\n\\ No newline at end of file\n";

test("each line has its number in its own side's file", () => {
  expect(parseLines(PATCH).map(({ kind, number }) => `${kind} ${number ?? ""}`)).toEqual([
    "hunk ",
    "context 9",
    "removed 8",
    "added 10",
    "added 11",
    "note ",
  ]);
  expect([countLines(PATCH), countLines("")]).toEqual([6, 0]);
});

test("highlighting keeps the text, spans lines, and keeps the sides apart", () => {
  const lines = parseLines(PATCH);
  const tokens = highlight("dir/a.ts", lines);
  expect(tokens.size).toBe(4);
  for (const [line, pieces] of tokens) expect(pieces.map(({ text }) => text).join("")).toBe(line.text);
  const firstClasses = lines.slice(2, 5).map((line) => tokens.get(line)?.[0]?.className);
  expect(firstClasses).toEqual(["hljs-comment", "hljs-keyword", "hljs-string"]);
  expect(highlight("a.unknown", lines).size).toBe(0);
});

import "./highlight.css";
import { common, createLowlight } from "lowlight";
import type { Line } from "./lines";

export interface Token {
  text: string;
  className?: string;
}

const lowlight = createLowlight(common);
type Node = ReturnType<typeof lowlight.highlight>["children"][number];

/** Longer lines are minified or data, and would keep the highlighter busy for nothing. */
const MAX_LINE_LENGTH = 1000;

/** Each line's tokens. The old and the new text of each hunk are read apart, since a mix of them is not code. */
export function highlight(path: string, lines: Line[]): Map<Line, Token[]> {
  const language = (path.split(/[./]/).at(-1) ?? "").toLowerCase();
  const tokens = new Map<Line, Token[]>();
  if (!lowlight.registered(language)) return tokens;
  const hunks: Line[][] = [[]];
  for (const line of lines) {
    if (line.kind === "hunk") hunks.push([]);
    else if (line.kind !== "note" && line.text.length <= MAX_LINE_LENGTH) hunks.at(-1)?.push(line);
  }
  for (const hunk of hunks) {
    const sides = [hunk.filter(({ kind }) => kind !== "removed")];
    if (hunk.some(({ kind }) => kind === "removed")) sides.unshift(hunk.filter(({ kind }) => kind !== "added"));
    for (const side of sides) {
      const rows = splitRows(lowlight.highlight(language, side.map(({ text }) => text).join("\n")).children);
      for (const [index, line] of side.entries()) tokens.set(line, rows[index] ?? []);
    }
  }
  return tokens;
}

/** Each line's tokens, or nothing for a language that is not known. */
export function highlightCode(language: string, code: string): Token[][] | undefined {
  if (!lowlight.registered(language) || code.split("\n").some((line) => line.length > MAX_LINE_LENGTH)) return;
  return splitRows(lowlight.highlight(language, code).children);
}

function splitRows(nodes: Node[]): Token[][] {
  const rows: Token[][] = [[]];
  const visit = (node: Node, className?: string) => {
    if (node.type === "element") {
      for (const child of node.children) visit(child, (node.properties.className as string[])[0]);
    } else if (node.type === "text") {
      for (const [index, text] of node.value.split("\n").entries()) {
        if (index > 0) rows.push([]);
        if (text) rows.at(-1)?.push({ text, className });
      }
    }
  };
  for (const node of nodes) visit(node);
  return rows;
}

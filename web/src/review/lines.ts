export interface Line {
  kind: "hunk" | "added" | "removed" | "context" | "note";
  text: string;
  /** In the base's file for a removed line, and in the worktree's for any other line of code. */
  number?: number;
  oldNumber?: number;
}

/** How many lines a patch has, without taking it apart. */
export function countLines(patch: string): number {
  let count = 0;
  for (let at = patch.indexOf("\n"); at >= 0; at = patch.indexOf("\n", at + 1)) count += 1;
  return count;
}

export function parseLines(patch: string): Line[] {
  let [before, after] = [0, 0];
  return patch
    .split("\n")
    .slice(0, -1)
    .map((line): Line => {
      const text = line.slice(1);
      switch (line[0]) {
        case "+":
          return { kind: "added", text, number: after++ };
        case "-":
          return { kind: "removed", text, number: before, oldNumber: before++ };
        case " ":
          return { kind: "context", text, number: after++, oldNumber: before++ };
        case "@": {
          const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
          [before, after] = [Number(starts?.[1]), Number(starts?.[2])];
          return { kind: "hunk", text: line };
        }
        default:
          return { kind: "note", text: text.trim() };
      }
    });
}

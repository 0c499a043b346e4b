import { diffArrays } from "diff";

/** Beyond this many changed lines the search would stall a phone, and the texts have little in common anyway. */
const MOST_CHANGES = 1000;

/** Every line of both texts, after "-" if it goes, "+" if it comes, and a space if it stays. */
export function lineDiff(before: string, after: string): string {
  const [old, fresh] = [before, after].map((text) => (text ? text.split("\n") : [])) as [string[], string[]];
  const changes = diffArrays(old, fresh, { maxEditLength: MOST_CHANGES }) ?? [
    { value: old, removed: true, added: false },
    { value: fresh, removed: false, added: true },
  ];
  const sign = ({ added, removed }: { added: boolean; removed: boolean }) => (added ? "+" : removed ? "-" : " ");
  return changes.flatMap((change) => change.value.map((line) => sign(change) + line)).join("\n");
}

export interface DiffLine {
  at: number;
  text: string;
  /** The first character of its whole line. */
  sign: string;
}

/** The lines of `shown`, which is the part of `diff` from `start` on, and may begin inside a line. */
export function diffLines(diff: string, start: number, shown: string): DiffLine[] {
  let at = start;
  return shown.split(/(?<=\n)/).map((text) => {
    const line = { at, text, sign: diff.charAt(at && diff.lastIndexOf("\n", at - 1) + 1) };
    at += text.length;
    return line;
  });
}

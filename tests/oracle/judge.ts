// Reads one case on each line of stdin, and answers each with a line: the first difference as JSON, or null.
// crates/terminal/tests/oracle makes the cases.
import { createInterface } from "node:readline";
import { StringDecoder } from "node:string_decoder";
import { difference, Picture } from "./picture.ts";

/** A stream, cut into pieces. All bytes are in base64. */
interface Case {
  cols: number;
  rows: number;
  pieces: {
    /** For the terminal that sees the stream uncut. */
    uncut: string;
    /** For the viewers that are attached. */
    relay: string;
    /** For one more viewer, which attaches after this piece. */
    snapshot: string;
  }[];
}

/** Viewers attach with a screen, modes and half a sequence left from before. */
const LEFTOVERS = Buffer.from(
  "old\r\n\x1b]0;old\x07\x1b[?1049;1;6;12;1003;1006;2004h\x1b[?7;25l\x1b[4;20h\x1b[3g\x1b[1;2r\x1b[1;44m\x1b(0old\x1b]0;\xe2",
  "latin1",
);

function judge({ cols, rows, pieces }: Case): string | undefined {
  const decode = (base64: string) => Buffer.from(base64, "base64");
  const reference = new Picture(cols, rows);
  // xterm.js loses some characters that arrive in two parts.
  const characters = new StringDecoder("utf8");
  const viewers: Picture[] = [];
  for (const [cut, piece] of pieces.entries()) {
    reference.write(characters.write(decode(piece.uncut)));
    for (const viewer of viewers) viewer.write(decode(piece.relay));
    const newcomer = new Picture(cols, rows);
    newcomer.write(LEFTOVERS);
    newcomer.write(decode(piece.snapshot));
    viewers.push(newcomer);

    // Later output can hide a fault, so each viewer is checked at once and at the next cut, as well as at the end.
    const expected = reference.describe();
    for (const [index, viewer] of viewers.entries()) {
      if (index < cut - 1 && cut < pieces.length - 1) continue;
      const fault = viewer.replies
        ? `it answered a query: ${JSON.stringify(viewer.replies)}`
        : difference(expected, viewer.describe());
      if (fault) return `at cut ${cut}, the viewer from cut ${index}:\n${fault}`;
    }
  }
  return undefined;
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(judge(JSON.parse(line)) ?? null));
}

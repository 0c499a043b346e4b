import { useState } from "react";
import { download } from "../lib/download";
import { plural } from "../lib/format";
import { Button } from "../ui/Button";
import type { Detail } from "./describe";
import { diffLines } from "./diff";
import { part, partCount, partStart, preview, reveal } from "./text";

/** Text from an agent, with a marker in place of each hidden character. */
export function Revealed({ text }: { text: string }) {
  return reveal(text).map((piece) =>
    piece.hidden ? (
      <mark key={piece.at} className="hidden-character">
        {piece.text}
      </mark>
    ) : (
      piece.text
    ),
  );
}

/** A line of the server's that quotes an agent's text. With more than one pair, backticks stay: they may be the agent's. */
export function Sentence({ text }: { text: string }) {
  const [start, end] = [text.indexOf("`"), text.lastIndexOf("`") + 1];
  const quoted = text.slice(start + 1, end - 1);
  if (start < 0 || !quoted || quoted.includes("`")) return <Revealed text={text} />;
  return (
    <>
      <Revealed text={text.slice(0, start)} />
      <code className="quoted">
        <Revealed text={quoted} />
      </code>
      <Revealed text={text.slice(end)} />
    </>
  );
}

/** Text of any length: a preview that says what it leaves out, then all of it, a part at a time. */
export function ExactText({ text, look }: Pick<Detail, "text" | "look">) {
  const [shownPart, showPart] = useState<number>();
  const shown = shownPart === undefined ? preview(text) : part(text, shownPart);
  const parts = partCount(text);
  const body =
    look === "diff" ? (
      diffLines(text, partStart(text, shownPart ?? 0), shown).map((line) => (
        <span key={line.at} data-sign={line.sign}>
          <Revealed text={line.text} />
        </span>
      ))
    ) : (
      <Revealed text={shown} />
    );
  return (
    <div className={`exact exact-${look}`}>
      {shownPart !== undefined && parts > 1 && (
        <div className="exact-bar">
          <Button tone="quiet" busy={shownPart === 0} onClick={() => showPart(shownPart - 1)}>
            Previous
          </Button>
          <span aria-live="polite">
            Part {shownPart + 1} of {parts}
          </span>
          <Button tone="quiet" busy={shownPart === parts - 1} onClick={() => showPart(shownPart + 1)}>
            Next
          </Button>
          <Button tone="quiet" onClick={() => download("text.txt", new Blob([text], { type: "text/plain" }))}>
            Download
          </Button>
        </div>
      )}
      <pre>{text ? body : <i className="muted">empty</i>}</pre>
      {(shownPart !== undefined || shown !== text) && (
        <div className="exact-bar">
          {shown !== text && <strong>{plural(text.length - shown.length, "character")} not shown</strong>}
          <Button tone="quiet" onClick={() => showPart(shownPart === undefined ? 0 : undefined)}>
            {shownPart === undefined ? "Show all" : "Show less"}
          </Button>
        </div>
      )}
    </div>
  );
}

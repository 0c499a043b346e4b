import { useState } from "react";
import { download } from "../lib/download";
import { plural } from "../lib/format";
import { Button } from "../ui/Button";
import type { Detail } from "./describe";
import { part, partCount, preview, reveal } from "./text";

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

/** Text of any length: a preview that says what it leaves out, then all of it, a part at a time. */
export function ExactText({ text, look }: Pick<Detail, "text" | "look">) {
  const [shownPart, showPart] = useState<number>();
  const shown = shownPart === undefined ? preview(text) : part(text, shownPart);
  const parts = partCount(text);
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
      <pre>{text ? <Revealed text={shown} /> : <i className="muted">empty</i>}</pre>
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

import { memo, useState } from "react";
import type { PlacedEntry } from "../api/types";
import { describeDetails } from "../approvals/describe";
import { ExactText, Revealed } from "../approvals/ExactText";
import { formatDateTime, formatMoment } from "../lib/format";
import { Icon } from "../ui/Icon";
import { Markdown } from "./Markdown";

/** More than fits on the line of a folded entry. */
const GIST_LENGTH = 200;

export const Entry = memo(({ entry, agent }: { entry: PlacedEntry; agent: string }) => {
  const { kind, at, text } = entry;
  return (
    <li className="entry" data-kind={kind}>
      {kind === "tool" || kind === "thinking" ? (
        <Folded entry={entry} />
      ) : (
        <>
          <div className="hint">
            <strong>{{ user: "Prompt", assistant: agent, notice: "Notice" }[kind]}</strong>{" "}
            {at && (
              <time dateTime={at} title={formatDateTime(at)}>
                {formatMoment(at)}
              </time>
            )}
          </div>
          {kind === "assistant" ? (
            <Markdown text={text} />
          ) : (
            <p className="entry-text" dir="auto">
              {text}
            </p>
          )}
          <Cut entry={entry} />
        </>
      )}
    </li>
  );
});

const Cut = ({ entry }: { entry: PlacedEntry }) =>
  entry.truncated && <p className="hint">The rest was too long to keep.</p>;

function Folded({ entry }: { entry: PlacedEntry }) {
  const [open, setOpen] = useState(false);
  const { tool, text } = entry;
  const details = tool ? describeDetails(tool.details) : [];
  // A command or a path speaks for its call. Of other inputs no one part does.
  const parts = details[0]?.look === "aside" ? details : details.slice(0, 1);
  const gist = tool ? [...new Set(parts.map(({ text }) => text.slice(0, GIST_LENGTH)))].join(" · ") : text;
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Icon name="down" />
        <strong className="clipped">{tool?.operation ?? "Thinking"}</strong>
        <span className="entry-gist mono clipped">
          <Revealed text={gist.slice(0, GIST_LENGTH)} />
        </span>
        {tool?.status === "failed" && <span className="tag tag-warning">failed</span>}
        {tool?.status === "called" && <span className="tag">no result</span>}
      </summary>
      {open && (
        <div className="entry-body">
          {details.map(({ key, label, ...detail }) => (
            <div key={key}>
              <span className="hint">{label}</span>
              <ExactText {...detail} />
            </div>
          ))}
          {tool?.status !== "called" && (
            <div>
              {tool && <span className="hint">Result</span>}
              <ExactText text={text} look={tool ? "code" : "aside"} />
            </div>
          )}
          <Cut entry={entry} />
        </div>
      )}
    </details>
  );
}

import "./activity.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { memo, useLayoutEffect, useRef, useState } from "react";
import { queryClient } from "../api/cache";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance, PlacedEntry } from "../api/types";
import { describeDetails } from "../approvals/describe";
import { ExactText, Revealed } from "../approvals/ExactText";
import { formatDateTime } from "../lib/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import { Blank, Loaded } from "../ui/States";
import { useRefetchOn } from "./follow";
import { type Held, withChanges, withOlder } from "./transcript";

/** This close to the end, the view follows new entries. */
const FOLLOW_WITHIN_PX = 48;
/** More than fits on the line of a folded entry. */
const GIST_LENGTH = 200;

function useTranscript({ id, transcript_revision }: Instance) {
  const queryKey = ["transcript", id];
  const held = () => queryClient.getQueryData<Held>(queryKey);
  const fetchPart = (query: { cursor?: string; since?: number; limit?: number }) =>
    unwrap(api.GET("/api/instances/{id}/transcript", { params: { path: { id }, query } }));

  const query = useQuery({
    queryKey,
    async queryFn(): Promise<Held> {
      const changes = held() && (await fetchPart({ since: held()?.changes_cursor, limit: 200 }));
      const now = held();
      // After a long absence the newest page is of more use than all that was missed.
      return now && changes && !changes.more_changes ? withChanges(now, changes) : fetchPart({});
    },
    structuralSharing: false,
  });
  useRefetchOn(transcript_revision, query);
  const older = useMutation({
    mutationFn: (cursor: string) => fetchPart({ cursor }),
    onSuccess: (page, cursor) =>
      queryClient.setQueryData<Held>(queryKey, (now) => (now?.next_cursor === cursor ? withOlder(now, page) : now)),
  });
  return { query, older };
}

export default function ConversationPanel({ instance }: { instance: Instance }) {
  const { query, older } = useTranscript(instance);
  const scroller = useRef<HTMLElement>(null);
  const fromEnd = useRef(0);
  const shownFirst = useRef<number>(undefined);
  const items = query.data?.items;
  useLayoutEffect(() => {
    const [view, first] = [scroller.current, items?.[0]?.position];
    const grewUpwards = (first ?? 0) < (shownFirst.current ?? 0);
    shownFirst.current = first;
    if (view && (grewUpwards || fromEnd.current < FOLLOW_WITHIN_PX)) {
      view.scrollTop = view.scrollHeight - view.clientHeight - fromEnd.current;
    }
  }, [items]);
  const notePlace = () => {
    const view = scroller.current;
    if (view) fromEnd.current = view.scrollHeight - view.clientHeight - view.scrollTop;
  };

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <section className="conversation" aria-label="Messages" tabIndex={0} ref={scroller} onScroll={notePlace}>
      <Loaded query={query}>
        {({ items, next_cursor }) =>
          items.length === 0 ? (
            <Blank title="Nothing has been said yet">Messages and tool calls show here as they happen.</Blank>
          ) : (
            <div className="reading">
              {next_cursor && (
                <Button
                  tone="quiet"
                  icon="up"
                  busy={older.isPending}
                  onClick={() => {
                    notePlace();
                    older.mutate(next_cursor);
                  }}
                >
                  Show earlier
                </Button>
              )}
              <ErrorNotice error={older.error} />
              <ul className="entries">
                {items.map((entry) => (
                  <Entry key={entry.position} entry={entry} agent={instance.agent_display_name} />
                ))}
              </ul>
              <ErrorNotice error={query.error} />
            </div>
          )
        }
      </Loaded>
    </section>
  );
}

const Entry = memo(({ entry, agent }: { entry: PlacedEntry; agent: string }) => {
  const { kind, at, text } = entry;
  return (
    <li className="entry" data-kind={kind}>
      {kind === "tool" || kind === "thinking" ? (
        <Folded entry={entry} />
      ) : (
        <>
          <div className="hint">
            <strong>{{ user: "Prompt", assistant: agent, notice: "Notice" }[kind]}</strong>{" "}
            {at && <time dateTime={at}>{formatDateTime(at)}</time>}
          </div>
          <p className="entry-text" dir="auto">
            {text}
          </p>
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
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Icon name="down" />
        <strong className="clipped">{tool?.operation ?? "Thinking"}</strong>
        <span className="entry-gist mono clipped">
          <Revealed text={(details[0]?.text ?? text).slice(0, GIST_LENGTH)} />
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

import "./review.css";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useEffect, useMemo, useRef, useState } from "react";
import type { Diff, Instance, ReviewComment } from "../api/types";
import { reload } from "../api/useChange";
import { takesInput } from "../instances/condition";
import { plural } from "../lib/format";
import { useFlash } from "../lib/useFlash";
import { downloadPatch } from "../projects/transfer";
import { may } from "../sharing/rights";
import { Button, IconButton } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Blank, Loaded } from "../ui/States";
import { type Place, useDrafts, withComment } from "./drafts";
import { Counts, diffKey, FileDiff, fetchDiff } from "./FileDiff";
import { type Reviewing, ReviewingContext } from "./Lines";
import { CommentsForm, CommitForm, PushForm } from "./Publish";

/** Files are shown this many at a time, since even a closed one costs a header. */
const FILES_AT_ONCE = 200;
const NO_COMMENTS: ReviewComment[] = [];

export default function ReviewPanel({ instance }: { instance: Instance }) {
  const { id, state, branch, path } = instance;
  const [base, setBase] = useState<string>();
  const diff = useQuery({
    queryKey: [diffKey(id), base],
    queryFn: () => fetchDiff(id, { base }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  // Files change between the changes of an agent's state.
  const moment = [state, branch, path, instance.last_turn?.n].join();
  const seen = useRef(moment);
  useEffect(() => {
    if (seen.current !== moment) void reload(diffKey(id));
    seen.current = moment;
  }, [id, moment]);
  return (
    <section className="review" aria-label="Changes">
      <Loaded query={diff}>
        {(data) => (
          <Review {...{ instance, base, setBase }} diff={data} isFetching={diff.isFetching} error={diff.error} />
        )}
      </Loaded>
    </section>
  );
}

interface ReviewProps {
  instance: Instance;
  diff: Diff;
  base: string | undefined;
  setBase(base: string | undefined): void;
  isFetching: boolean;
  error: Error | null;
}

function Review({ instance, diff, base, setBase, isFetching, error }: ReviewProps) {
  const { id } = instance;
  const [drafts, setDrafts] = useDrafts(id);
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  const [highlighter, setHighlighter] = useState<Pick<Reviewing, "highlight">>();
  const [shown, setShown] = useState(FILES_AT_ONCE);
  const [note, flash] = useFlash();
  const patch = useMutation({ mutationFn: () => downloadPatch(id, base) });
  useEffect(() => {
    import("./highlight").then(setHighlighter, () => {
      // The diff is as readable without colours.
    });
  }, []);

  const takesComments = instance.agent_type !== "bare" && takesInput(instance);
  const isOwn = may(instance, "own");
  const reviewing = useMemo<Reviewing>(() => {
    const comment = (place: Place, text?: string) => setDrafts((now) => withComment(now, place, text));
    return { scroller, highlight: highlighter?.highlight, comment: takesComments ? comment : undefined };
  }, [scroller, highlighter, takesComments, setDrafts]);
  const commentsOn = (path: string) =>
    drafts.some((draft) => draft.path === path) ? drafts.filter((draft) => draft.path === path) : NO_COMMENTS;
  const comments = drafts.filter(({ text }) => text.trim() !== "");
  const onSent = (isQueued: boolean) => {
    setDrafts([]);
    flash(isQueued ? "Queued. The agent gets your comments as soon as it can." : "Sent to the agent.");
  };
  const onDiscard = (comment: Place) => setDrafts(withComment(drafts, comment, undefined));
  const total = (key: "additions" | "deletions") => diff.files.reduce((sum, file) => sum + file[key], 0);

  return (
    <>
      <div className="review-bar">
        <select
          className="input"
          aria-label="Changes to show"
          value={base ?? ""}
          onChange={({ target }) => setBase(target.value || undefined)}
        >
          <option value="">
            {base ? "All changes" : `Since ${diff.base.replace(/^([\da-f]{7})[\da-f]{33,}$/, "$1")}`}
          </option>
          <option value="HEAD">Uncommitted</option>
        </select>
        <span className="review-total hint">
          {plural(diff.files.length, "file")} <Counts additions={total("additions")} deletions={total("deletions")} />
        </span>
        <IconButton icon="restart" label="Refresh" busy={isFetching} onClick={() => reload(diffKey(id))} />
        {isOwn && (
          <IconButton
            icon="download"
            label="Download the patch"
            busy={patch.isPending}
            onClick={() => patch.mutate()}
          />
        )}
        <div className="review-actions">
          {takesComments && comments.length > 0 && (
            <DialogButton
              tone="primary"
              title="Your comments"
              content={(close) => <CommentsForm {...{ id, comments, onDiscard, onSent, close }} />}
            >
              Send {plural(comments.length, "comment")}
            </DialogButton>
          )}
          {isOwn && (
            <DialogButton
              title={`Commit to ${diff.branch ?? "no branch"}`}
              disabled={diff.uncommitted === 0}
              content={(close) => <CommitForm {...{ id, diff, close }} />}
            >
              Commit
            </DialogButton>
          )}
          {isOwn && diff.has_remote && (
            <DialogButton title="Push the branch" content={(close) => <PushForm {...{ id, diff, close }} />}>
              Push {diff.unpushed > 0 && <span className="tag">{diff.unpushed}</span>}
            </DialogButton>
          )}
        </div>
      </div>
      <ErrorNotice error={patch.error ?? error} />
      <div className="review-files" ref={setScroller}>
        {diff.files.length === 0 && <Blank title="No changes">What changes in this worktree will show here.</Blank>}
        {diff.files.length > 1 && <FileList files={diff.files.slice(0, shown)} scroller={scroller} />}
        <ReviewingContext value={reviewing}>
          {diff.files.slice(0, shown).map((file) => (
            <FileDiff key={file.path} instanceId={id} {...{ base, file, isOwn }} comments={commentsOn(file.path)} />
          ))}
        </ReviewingContext>
        {diff.files.length > shown && (
          <Button onClick={() => setShown(shown + FILES_AT_ONCE)}>
            Show more of {plural(diff.files.length - shown, "other file")}
          </Button>
        )}
        {diff.truncated && (
          <Notice tone="warning">More files have changed than are listed. The patch has them all.</Notice>
        )}
      </div>
      {note && (
        <div className="toast" role="status">
          {note}
        </div>
      )}
    </>
  );
}

function FileList({ files, scroller }: Pick<Diff, "files"> & { scroller: HTMLElement | null }) {
  const jump = (index: number) => scroller?.querySelectorAll(".diff-file")[index]?.scrollIntoView();
  return (
    <details className="review-list">
      <summary>Changed files</summary>
      <ul>
        {files.map((file, index) => (
          <li key={file.path}>
            <button type="button" className="diff-name mono" onClick={() => jump(index)}>
              {file.path}
            </button>
            {file.binary ? <span className="tag">binary</span> : <Counts {...file} />}
          </li>
        ))}
      </ul>
    </details>
  );
}

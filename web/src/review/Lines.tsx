import { createContext, memo, type ReactNode, use, useEffect, useMemo, useRef, useState } from "react";
import type { ReviewComment } from "../api/types";
import { Revealed } from "../approvals/ExactText";
import { IconButton } from "../ui/Button";
import { isAt, type Place } from "./drafts";
import type { highlight, Token } from "./highlight";
import { countLines, type Line, parseLines } from "./lines";

/** About a screenful, which is laid out and highlighted well within a frame or two. */
const BLOCK_LINES = 40;
/** Blocks are made this far ahead of the scroll. */
const LOOK_AHEAD = "1200px 0px";
/** A minified file is one line, which no one reads here. */
const MAX_SHOWN_LENGTH = 5000;

export interface Reviewing {
  scroller: HTMLElement | null;
  /** Absent until its code has loaded, so that the first screen does not wait for it. */
  highlight?: typeof highlight;
  /** Absent where there is no agent to read a comment. */
  comment?(place: Place, text: string | undefined): void;
}

export const ReviewingContext = createContext<Reviewing>({ scroller: null });

interface LinesProps {
  path: string;
  patch: string;
  comments: ReviewComment[];
}

/** A patch of any length. Only the blocks that the reader has come near exist. */
export function Lines({ path, patch, comments }: LinesProps) {
  const { count, lines } = useMemo(() => {
    let parsed: Line[] | undefined;
    return { count: countLines(patch), lines: () => (parsed ??= parseLines(patch)) };
  }, [patch]);
  const starts = Array.from({ length: Math.ceil(count / BLOCK_LINES) }, (_, index) => index * BLOCK_LINES);
  return starts.map((start) => (
    <WhenNear key={start} rows={Math.min(BLOCK_LINES, count - start)}>
      <Block {...{ path, lines, start, comments }} />
    </WhenNear>
  ));
}

function WhenNear({ rows, children }: { rows: number; children: ReactNode }) {
  const { scroller } = use(ReviewingContext);
  const block = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    if (isNear || !scroller || !block.current) return;
    const options = { root: scroller, rootMargin: LOOK_AHEAD };
    const observer = new IntersectionObserver((seen) => setNear(seen.some((one) => one.isIntersecting)), options);
    observer.observe(block.current);
    return () => observer.disconnect();
  }, [isNear, scroller]);
  const height = `calc(${rows} * var(--diff-row))`;
  return (
    <div ref={block} className="diff-block" style={{ minHeight: height, containIntrinsicHeight: `auto ${height}` }}>
      {isNear && children}
    </div>
  );
}

const Block = memo(
  ({ path, lines, start, comments }: Omit<LinesProps, "patch"> & { lines(): Line[]; start: number }) => {
    const { highlight } = use(ReviewingContext);
    const own = useMemo(() => lines().slice(start, start + BLOCK_LINES), [lines, start]);
    const tokens = useMemo(() => highlight?.(path, own), [highlight, path, own]);
    return own.map((line, index) => {
      const place = { path, line: line.number ?? 0, removed: line.kind === "removed" };
      const comment = comments.find((one) => isAt(one, place))?.text;
      // biome-ignore lint/suspicious/noArrayIndexKey: a line has no identity but its place.
      return <LineRow key={index} {...{ path, line, comment }} tokens={tokens?.get(line)} />;
    });
  },
);

const SIGNS: Partial<Record<Line["kind"], string>> = { added: "+", removed: "−" };

const LineRow = memo(
  ({ path, line, tokens, comment }: { path: string; line: Line; tokens?: Token[]; comment?: string }) => {
    const setComment = use(ReviewingContext).comment;
    const [wasOpened, setOpened] = useState(false);
    const { kind, text, number, oldNumber } = line;
    if (number === undefined) {
      return (
        <div className="diff-aside">
          <Revealed text={text} />
        </div>
      );
    }
    const shown = text.slice(0, MAX_SHOWN_LENGTH);
    const place = { path, line: number, removed: kind === "removed", code: shown };
    const which = `${place.removed ? "removed line" : "line"} ${number}`;
    const open = () => {
      setOpened(true);
      setComment?.(place, comment ?? "");
    };
    return (
      <>
        <div className="diff-line" data-kind={kind}>
          <button type="button" aria-label={`Comment on ${which}`} disabled={!setComment} onClick={open}>
            <span className="diff-old">{oldNumber}</span>
            <span>{place.removed ? "" : number}</span>
          </button>
          <span className="diff-sign">{SIGNS[kind]}</span>
          <span className="diff-code">
            {(tokens ?? [{ text: shown }]).map(({ text, className }: Token, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: the tokens of one line never change places.
              <span key={index} className={className}>
                <Revealed text={text} />
              </span>
            ))}
            {shown !== text && <i className="muted"> and {text.length - shown.length} more characters</i>}
          </span>
        </div>
        {comment !== undefined && (
          <div className="diff-comment">
            <textarea
              className="input"
              aria-label={`Your comment on ${which}`}
              placeholder="What should change here?"
              rows={2}
              // biome-ignore lint/a11y/noAutofocus: the person has just asked for this box.
              autoFocus={wasOpened}
              value={comment}
              onChange={({ target }) => setComment?.(place, target.value)}
            />
            <IconButton icon="trash" label="Discard the comment" onClick={() => setComment?.(place, undefined)} />
          </div>
        )}
      </>
    );
  },
);

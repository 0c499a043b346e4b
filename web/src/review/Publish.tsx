import { useMutation } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Diff, ReviewComment } from "../api/types";
import { useChange } from "../api/useChange";
import { Revealed } from "../approvals/ExactText";
import { plural } from "../lib/format";
import { Button, IconButton } from "../ui/Button";
import { DialogActions, DialogDone } from "../ui/Dialog";
import { type Fields, Form, TextArea } from "../ui/Form";
import { diffKey } from "./FileDiff";

interface StepProps {
  id: string;
  close(): void;
}

export function CommitForm({ id, diff, close }: StepProps & { diff: Diff }) {
  const commit = useChange(diffKey(id), ({ text }: Fields) =>
    unwrap(api.POST("/api/instances/{id}/commit", { ...byId(id), body: { message: text("message") } })),
  );
  const hint = `Commits all ${plural(diff.uncommitted, "changed file")}, under your git name.`;
  return (
    <Form onSubmit={(fields) => commit.mutate(fields, { onSuccess: close })}>
      <TextArea label="Message" name="message" rows={4} hint={hint} />
      <DialogActions error={commit.error} close={close}>
        <Button type="submit" tone="primary" busy={commit.isPending}>
          Commit
        </Button>
      </DialogActions>
    </Form>
  );
}

export function PushForm({ id, diff, close }: StepProps & { diff: Diff }) {
  const push = useChange(diffKey(id), () => unwrap(api.POST("/api/instances/{id}/push", byId(id))));
  if (push.data) {
    return (
      <DialogDone close={close}>
        <strong>Pushed {push.data.branch}.</strong>
        <p className="mono">{withLinks(push.data.message)}</p>
      </DialogDone>
    );
  }
  return (
    <div className="form">
      <p className="muted">
        Sends {plural(diff.unpushed, "new commit")} to <code>{diff.branch}</code> at origin.
        {diff.uncommitted > 0 && ` That leaves out ${plural(diff.uncommitted, "uncommitted file")}.`}
      </p>
      <DialogActions error={push.error} close={close}>
        <Button tone="primary" busy={push.isPending} onClick={() => push.mutate(undefined)}>
          Push
        </Button>
      </DialogActions>
    </div>
  );
}

/** Hosts answer a push with the address where a pull request is opened. */
function withLinks(message: string) {
  return message.split(/(https:\/\/[!-~]+)/).map((piece, index) =>
    index % 2 ? (
      <a key={piece} href={piece} target="_blank" rel="noreferrer">
        {piece}
      </a>
    ) : (
      piece
    ),
  );
}

interface CommentsProps extends StepProps {
  comments: ReviewComment[];
  onDiscard(comment: ReviewComment): void;
  onSent(isQueued: boolean): void;
}

/** Lists every comment, also one whose line has since left the diff. */
export function CommentsForm({ id, comments, onDiscard, onSent, close }: CommentsProps) {
  const send = useMutation({
    mutationFn: () => unwrap(api.POST("/api/instances/{id}/review", { ...byId(id), body: { comments } })),
    onSuccess({ delivery }) {
      close();
      onSent(delivery === "queued");
    },
  });
  return (
    <div className="form">
      <ul className="panel rows">
        {comments.map((comment) => (
          <li key={[comment.path, comment.line, comment.removed].join()} className="row">
            <div className="row-text">
              <div className="hint mono breakable">
                <Revealed text={`${comment.path}:${comment.line}`} />
              </div>
              <p className="review-comment">{comment.text}</p>
            </div>
            <IconButton icon="trash" label="Discard the comment" onClick={() => onDiscard(comment)} />
          </li>
        ))}
      </ul>
      <DialogActions error={send.error} close={close}>
        <Button tone="primary" icon="send" busy={send.isPending} onClick={() => send.mutate()}>
          Send as one prompt
        </Button>
      </DialogActions>
    </div>
  );
}

import { useMutation } from "@tanstack/react-query";
import { type KeyboardEvent, useState } from "react";
import { useMe } from "../account/session";
import { api, byId } from "../api/client";
import { ApiError, unwrap } from "../api/problem";
import type { Decision, PermissionRequest } from "../api/types";
import { publish } from "../live/store";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import { answersOf, QuestionField, questionsOf, type Replies } from "./Questions";
import { Remember } from "./Remember";
import { useArming } from "./useArming";

interface DecisionFormProps {
  request: PermissionRequest;
  /** The card came with the page, and took the place of nothing. */
  opensPage?: boolean;
  onDecided?(): void;
  /** Another decision, or the deadline, came first. */
  onTooLate?(standing: PermissionRequest): void;
}

/** Enter on an option would submit the form, and so deny. */
function ignoreEnterOnOptions(event: KeyboardEvent) {
  if (event.key === "Enter" && (event.target as Element).matches(".choice input, select")) event.preventDefault();
}

export function DecisionForm({ request, opensPage, onDecided, onTooLate }: DecisionFormProps) {
  const { armed, guard } = useArming(opensPage);
  const [reason, setReason] = useState("");
  const [replies, setReplies] = useState<Replies>({});
  const decide = useMutation({
    mutationFn: (body: Decision) => unwrap(api.POST("/api/permissions/{id}/decision", { ...byId(request.id), body })),
    onSuccess(data) {
      onDecided?.();
      publish({ type: "permission.settled", data });
    },
    onError(error) {
      const standing = error instanceof ApiError && error.problem?.request;
      if (!standing) return;
      onTooLate?.(standing);
      publish({ type: "permission.settled", data: standing });
    },
  });
  const busy = !armed || decide.isPending;
  const isOwner = useMe().data?.id === request.owner.id;
  const mayAllow = !(isOwner && request.other_approver);
  const questions = mayAllow ? questionsOf(request) : [];
  const answers = request.answerable ? answersOf(questions, replies) : undefined;
  const allow = (more?: Partial<Decision>) => decide.mutate({ decision: "allow", ...more });

  if (!request.may_decide) {
    return <Notice tone="info">You only view this instance. {request.owner.name} or an approver decides.</Notice>;
  }
  // Deny is the submit button, so Enter in the reason can never allow.
  return (
    <Form
      className="decision"
      {...guard}
      onKeyDown={ignoreEnterOnOptions}
      onSubmit={() => decide.mutate({ decision: "deny", reason: reason.trim() || undefined })}
    >
      {request.other_approver && <OtherApprover request={request} isOwner={isOwner} />}
      {questions.map((question, place) => (
        <QuestionField
          key={question.id}
          question={question}
          reply={replies[place]}
          onChange={(reply) => setReplies({ ...replies, [place]: reply })}
        />
      ))}
      <ErrorNotice error={decide.error} />
      <input
        className="input"
        aria-label="Reason, if you deny"
        placeholder={request.kind === "plan" ? "What to change, if you deny" : "Reason, if you deny (optional)"}
        autoComplete="off"
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
      <Button type="submit" icon="close" className="button-large" busy={busy}>
        Deny
      </Button>
      {mayAllow && (
        <Button
          tone="primary"
          icon="check"
          className="button-large"
          busy={busy || answers?.some(({ values }) => values.length === 0)}
          onClick={() => allow({ answers })}
        >
          {answers ? "Answer" : request.kind === "plan" ? "Approve" : "Allow"}
        </Button>
      )}
      {questions.length > 0 && request.source === "gate" && (
        <Button tone="quiet" className="decision-aside" busy={busy} onClick={() => allow()}>
          Answer in the terminal instead
        </Button>
      )}
      <Remember request={request} isOwner={isOwner} busy={busy} onRemember={(remember) => allow({ remember })} />
    </Form>
  );
}

function OtherApprover({ request, isOwner }: { request: PermissionRequest; isOwner: boolean }) {
  if (!isOwner)
    return <Notice tone="info">A team rule needs someone other than {request.owner.name} to approve.</Notice>;
  return request.nobody_can_approve ? (
    <Notice tone="warning">
      Nobody can approve this. A team rule needs someone other than you. Share the instance with an approver, or deny
      it.
    </Notice>
  ) : (
    <Notice tone="info">A team rule needs someone other than you to approve this. You can still deny it.</Notice>
  );
}

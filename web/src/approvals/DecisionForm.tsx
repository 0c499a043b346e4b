import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { ApiError, unwrap } from "../api/problem";
import type { Decision, PermissionRequest } from "../api/types";
import { publish } from "../live/store";
import { Button } from "../ui/Button";
import { Form } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { useArming } from "./useArming";

interface DecisionFormProps {
  id: string;
  onDecided?(): void;
  /** Another decision, or the deadline, came first. */
  onTooLate?(standing: PermissionRequest): void;
}

export function DecisionForm({ id, onDecided, onTooLate }: DecisionFormProps) {
  const { armed, guard } = useArming();
  const [reason, setReason] = useState("");
  const decide = useMutation({
    mutationFn: (body: Decision) => unwrap(api.POST("/api/permissions/{id}/decision", { ...byId(id), body })),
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

  // Deny is the submit button, so Enter in the reason can never allow.
  return (
    <Form
      className="decision"
      {...guard}
      onSubmit={() => decide.mutate({ decision: "deny", reason: reason.trim() || undefined })}
    >
      <ErrorNotice error={decide.error} />
      <input
        className="input"
        aria-label="Reason, if you deny"
        placeholder="Reason, if you deny (optional)"
        autoComplete="off"
        value={reason}
        onChange={(event) => setReason(event.target.value)}
      />
      <Button type="submit" icon="close" className="button-large" busy={busy}>
        Deny
      </Button>
      <Button
        tone="primary"
        icon="check"
        className="button-large"
        busy={busy}
        onClick={() => decide.mutate({ decision: "allow" })}
      >
        Allow
      </Button>
    </Form>
  );
}

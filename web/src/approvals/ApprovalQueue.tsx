import { useState } from "react";
import type { PermissionRequest } from "../api/types";
import { plural } from "../lib/format";
import { IconButton } from "../ui/Button";
import { ApprovalCard } from "./ApprovalCard";
import { DecisionForm } from "./DecisionForm";
import { Outcome } from "./Outcome";

interface ApprovalQueueProps {
  requests: PermissionRequest[];
  limit: number;
  /** The person has decided a request here. */
  onDecided?(): void;
}

/** The oldest `limit` of the requests, as cards. It never moves the keyboard focus. */
export function ApprovalQueue({ requests, limit, onDecided }: ApprovalQueueProps) {
  const [tooLate, setTooLate] = useState<PermissionRequest>();
  if (requests.length === 0 && !tooLate) return null;
  return (
    <section className="queue" aria-label="Requests waiting for you">
      {tooLate && <TooLate request={tooLate} onDismiss={() => setTooLate(undefined)} />}
      {requests.slice(0, limit).map((request) => (
        <ApprovalCard key={request.id} request={request}>
          <DecisionForm request={request} onDecided={onDecided} onTooLate={setTooLate} />
        </ApprovalCard>
      ))}
      {requests.length > limit && (
        <p className="queue-note">{plural(requests.length - limit, "more request")} waiting</p>
      )}
    </section>
  );
}

export function TooLate({ request, onDismiss }: { request: PermissionRequest; onDismiss(): void }) {
  return (
    <div className="queue-note">
      <span>Your answer came too late.</span>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
      <Outcome request={request} />
    </div>
  );
}

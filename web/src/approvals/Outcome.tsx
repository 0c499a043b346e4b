import type { PermissionRequest } from "../api/types";
import { Ago } from "../ui/Ago";
import { Notice, type NoticeTone } from "../ui/Notice";

const OUTCOMES: Record<PermissionRequest["status"], [NoticeTone, string]> = {
  pending: ["info", "Waiting"],
  granted: ["good", "Allowed"],
  denied: ["error", "Denied"],
  expired: ["info", "Expired with no answer, so not allowed"],
  cancelled: ["info", "Withdrawn before anyone answered"],
};

export function Outcome({ request }: { request: PermissionRequest }) {
  const [tone, verdict] = OUTCOMES[request.status];
  const decider = request.decided_by?.name ?? (request.rule && `the rule ${request.rule}`);
  return (
    <Notice tone={tone}>
      <strong>{decider ? `${verdict} by ${decider}` : verdict}</strong>
      {request.settled_at && (
        <>
          {" · "}
          <Ago time={request.settled_at} />
        </>
      )}
      {request.reason && <p>{request.reason}</p>}
    </Notice>
  );
}

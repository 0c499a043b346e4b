import { createContext, memo, use } from "react";
import { Link } from "wouter";
import type { Instance, PermissionRequest } from "../api/types";
import { headline } from "../approvals/describe";
import { Revealed } from "../approvals/ExactText";
import { AgentBadge, ConditionBadge, CostBadge, SelfReportedBadge, TodoBadge } from "../instances/badges";
import { may } from "../sharing/rights";
import { Ago } from "../ui/Ago";
import { Icon } from "../ui/Icon";
import { summaryOf } from "./summary";

/** More than a row can show of a command. */
const GIST_LENGTH = 200;

/** By id. Rows do not ask the live store themselves, where each would be checked at every event. */
export const ProjectNames = createContext(new Map<string, string>());

/** Where it works, how far it is and what it has cost. */
function Facts({ instance, place = true }: { instance: Instance; place?: boolean }) {
  const project = use(ProjectNames).get(instance.project_id ?? "");
  return (
    <span className="facts hint">
      <AgentBadge instance={instance} />
      {!may(instance, "own") && <span className="tag clipped">shared by {instance.owner_name}</span>}
      <SelfReportedBadge instance={instance} />
      {instance.status === "running" && instance.gate === "unverified" && !instance.self_reported && (
        <span className="tag tag-warning">unverified</span>
      )}
      {place && (project || instance.branch) && (
        <span className="fact">
          <Icon name="branch" />
          <span className="clipped">{[project, instance.branch].filter(Boolean).join(" · ")}</span>
        </span>
      )}
      <TodoBadge instance={instance} />
      <CostBadge instance={instance} />
    </span>
  );
}

export const InstanceRow = memo(({ instance }: { instance: Instance }) => (
  <li>
    <Link href={`/instances/${instance.id}`} className="queue-row">
      <strong className="queue-name clipped">{instance.name}</strong>
      <Facts instance={instance} />
      <ConditionBadge instance={instance} />
      <span className="queue-summary" dir="auto">
        {summaryOf(instance)}
      </span>
      <span className="queue-since hint">
        <Ago time={instance.state_since} />
      </span>
    </Link>
  </li>
));

/** A request that has no room for a card. It can be decided only where all of it is shown. */
export const RequestRow = memo(({ request, instance }: { request: PermissionRequest; instance?: Instance }) => {
  const { command, file_path } = request.details;
  const gist = [headline(request.operation), command ?? file_path].filter((part) => typeof part === "string");
  return (
    <li>
      <Link href={`/approvals/${request.id}`} className="queue-row">
        <strong className="queue-name clipped">{request.instance_name ?? request.owner.name}</strong>
        {instance && <Facts instance={instance} />}
        <span className="condition" data-tone="attention">
          {request.kind === "question" ? "Needs an answer" : "Needs approval"}
        </span>
        <span className="queue-summary">
          <Revealed text={gist.join(": ").slice(0, GIST_LENGTH)} />
        </span>
        <span className="queue-since hint">
          <Ago time={request.created_at} />
        </span>
      </Link>
    </li>
  );
});

/** Over a card: who asks, and what it was doing. Its height is fixed, so news of the instance never moves Allow. */
export function Asker({ instance, place }: { instance: Instance; place?: boolean }) {
  return (
    <div className="asker">
      <strong className="clipped">{instance.name}</strong>
      <Facts instance={instance} place={place} />
      <span className="hint clipped" dir="auto">
        {summaryOf(instance)}
      </span>
    </div>
  );
}

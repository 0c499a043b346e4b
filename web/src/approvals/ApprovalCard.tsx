import "./approvals.css";
import { type ReactNode, useId, useMemo } from "react";
import { Link } from "wouter";
import { useMe } from "../account/session";
import type { PermissionRequest } from "../api/types";
import { useNow } from "../lib/clock";
import { formatCountdown } from "../lib/format";
import { useLive } from "../live/store";
import { Icon } from "../ui/Icon";
import { Notice } from "../ui/Notice";
import { describeRequest, headline } from "./describe";
import { ExactText, Revealed, Sentence } from "./ExactText";
import { Answered } from "./Questions";
import { hasHidden } from "./text";

const SOURCES: Record<PermissionRequest["source"], string> = {
  gate: "Gate: the agent’s real call, held for you",
  api: "API: only the caller’s word for what it will do",
};
const SELF_REPORTED = "Self-reported: the agent runs on another machine, and this is that machine’s word";

interface ApprovalCardProps {
  request: PermissionRequest;
  /** Shown before the request itself. */
  lead?: ReactNode;
  children: ReactNode;
}

/** A request in full. `children` come last, so that nobody reaches Allow without passing all of it. */
export function ApprovalCard({ request, lead, children }: ApprovalCardProps) {
  const titleId = useId();
  const { details, deceptive } = useMemo(() => {
    const details = describeRequest(request);
    const texts = [request.operation, request.cwd ?? "", ...details.flatMap(({ label, text }) => [label, text])];
    return { details, deceptive: texts.some(hasHidden) };
  }, [request]);

  return (
    <article className="card" data-status={request.status} aria-labelledby={titleId} tabIndex={-1}>
      <header className="card-head">
        <h2 id={titleId}>
          <Link href={`/approvals/${request.id}`}>
            <Revealed text={headline(request.operation)} />
          </Link>
        </h2>
        {request.status === "pending" && <TimeLeft until={request.expires_at} />}
      </header>
      {lead}
      {deceptive && (
        <Notice tone="warning">
          This request has hidden or direction-changing characters. Each is shown by its code.
        </Notice>
      )}
      <dl className="card-details">
        {details.map(({ key, label, text, look }) => (
          <div key={key}>
            <dt>
              <Revealed text={label} />
            </dt>
            <dd>
              <ExactText text={text} look={look} />
            </dd>
          </div>
        ))}
        {request.status !== "pending" && <Answered request={request} />}
      </dl>
      <Origin request={request} />
      {children}
    </article>
  );
}

function Origin({ request }: { request: PermissionRequest }) {
  const { asked, owner, instance_id, instance_name, project, branch, cwd, source } = request;
  const isOwner = useMe().data?.id === owner.id;
  const isShared = useLive((state) => state?.instances.some(({ id }) => id === instance_id));
  const mono = (text: string | null) =>
    text && (
      <span className="mono">
        <Revealed text={text} />
      </span>
    );
  const facts = {
    Why: asked && !request.answerable && (
      <>
        <Sentence text={asked.reason} /> <span className="tag">{asked.rule}</span>
      </>
    ),
    Owner: owner.name,
    Instance:
      (isOwner || isShared) && instance_name ? (
        <Link href={`/instances/${instance_id}`}>{instance_name}</Link>
      ) : (
        instance_name
      ),
    Project: project?.name,
    Branch: mono(branch),
    Directory: mono(cwd),
    Source: request.self_reported ? SELF_REPORTED : SOURCES[source],
  };
  return (
    <dl className="card-origin">
      {Object.entries(facts).map(
        ([label, fact]) =>
          fact && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{fact}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function TimeLeft({ until }: { until: string }) {
  const now = useNow(1000);
  return (
    <span className="time-left" role="timer">
      <Icon name="clock" />
      {formatCountdown(Date.parse(until) - now)} left
    </span>
  );
}

import "./instances.css";
import { memo } from "react";
import { Link } from "wouter";
import type { Instance } from "../api/types";
import { ApprovalQueue } from "../approvals/ApprovalQueue";
import { useEventLink, useInstances, usePending } from "../live/store";
import { Ago } from "../ui/Ago";
import { Icon } from "../ui/Icon";
import { Page } from "../ui/Page";
import { Blank, Loading } from "../ui/States";
import { AgentBadge, ConditionBadge } from "./badges";
import { isLive, newestFirst } from "./condition";
import { DialogAlert } from "./DialogAlert";

/** More cards than this would bury the instances. The rest come up as these are answered. */
const MOST_CARDS = 5;
/** A row has room for one line of an agent's message. */
const SUMMARY_LENGTH = 200;

const NEW_INSTANCE = (
  <Link href="/instances/new" className="button button-primary">
    <Icon name="plus" />
    New instance
  </Link>
);

export function HomePage() {
  const instances = useInstances();
  return (
    <Page title="Instances" action={instances?.length !== 0 && NEW_INSTANCE}>
      <ApprovalQueue requests={usePending()} limit={MOST_CARDS} />
      {instances
        ?.filter(({ dialog }) => dialog !== null)
        .slice(0, MOST_CARDS)
        .map((instance) => (
          <DialogAlert key={instance.id} instance={instance} />
        ))}
      {instances ? <InstanceGroups instances={newestFirst(instances)} /> : <AwaitingStream />}
    </Page>
  );
}

function AwaitingStream() {
  if (useEventLink() !== "reconnecting") return <Loading />;
  return (
    <Blank title="No live connection">
      Your instances will show as soon as it is back. If this lasts, check that any proxy in front of the server passes
      WebSockets.
    </Blank>
  );
}

function InstanceGroups({ instances }: { instances: Instance[] }) {
  if (instances.length === 0) {
    return (
      <div className="panel">
        <Blank title="Nothing is running yet" action={NEW_INSTANCE}>
          Start an agent or a shell. It keeps going when you close this page, and its requests wait for you here.
        </Blank>
      </div>
    );
  }
  return (
    <>
      <Group title="Live" instances={instances.filter(isLive)} />
      <Group title="Ended" instances={instances.filter((instance) => !isLive(instance))} />
    </>
  );
}

function Group({ title, instances }: { title: string; instances: Instance[] }) {
  if (instances.length === 0) return null;
  return (
    <section aria-label={title}>
      <h2 className="group-title">
        {title} <span>{instances.length}</span>
      </h2>
      <ul className="panel rows">
        {instances.map((instance) => (
          <InstanceRow key={instance.id} instance={instance} />
        ))}
      </ul>
    </section>
  );
}

function summaryOf({ status_message, state, todos, last_turn }: Instance) {
  return status_message ?? (state === "working" ? todos?.current : null) ?? last_turn?.message;
}

const InstanceRow = memo(({ instance }: { instance: Instance }) => (
  <li>
    <Link href={`/instances/${instance.id}`} className="instance-row">
      <span className="instance-name">
        <strong className="clipped">{instance.name}</strong>
        <span className="instance-tags hint">
          <AgentBadge instance={instance} />
          {instance.status === "running" && instance.gate === "unverified" && (
            <span className="tag tag-warning">unverified</span>
          )}
          {instance.todos && <span title="Todos done">{`${instance.todos.completed}/${instance.todos.total}`}</span>}
        </span>
      </span>
      <span className="instance-summary clipped">
        {instance.branch && <span className="tag">{instance.branch}</span>}{" "}
        {summaryOf(instance)?.slice(0, SUMMARY_LENGTH)}
      </span>
      <ConditionBadge instance={instance} />
      <span className="instance-since hint">
        <Ago time={instance.state_since} />
      </span>
    </Link>
  </li>
));

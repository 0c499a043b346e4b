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
import { ConditionBadge } from "./badges";
import { isLive, newestFirst } from "./condition";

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

const InstanceRow = memo(({ instance }: { instance: Instance }) => (
  <li>
    <Link href={`/instances/${instance.id}`} className="instance-row">
      <span className="instance-name">
        <strong className="clipped">{instance.name}</strong>
        <span className="hint">{instance.agent_display_name}</span>
      </span>
      <span className="instance-summary clipped">
        {(instance.status_message ?? instance.last_turn?.message)?.slice(0, SUMMARY_LENGTH)}
      </span>
      <ConditionBadge instance={instance} />
      <span className="instance-since hint">
        <Ago time={instance.state_since} />
      </span>
    </Link>
  </li>
));

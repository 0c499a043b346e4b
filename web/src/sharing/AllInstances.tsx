import { useEffect, useState } from "react";
import { Link } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { ConditionBadge, CostBadge } from "../instances/badges";
import { isLive } from "../instances/condition";
import { Ago } from "../ui/Ago";
import { ConfirmButton } from "../ui/Dialog";
import { Choice } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded, PagedList } from "../ui/States";
import { SHARING_POLICY, useSharingPolicy } from "./people";
import { may } from "./rights";

/** Other people's instances are not on an admin's event stream. */
const REFRESH_MS = 5000;

export function AllInstances() {
  const [withEnded, showEnded] = useState(false);
  const list = withEnded ? "all-instances" : "all-live-instances";
  const instances = usePages(list, ({ params }) =>
    api.GET("/api/instances", {
      params: { query: { ...params.query, all: true, live: withEnded ? undefined : true } },
    }),
  );
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(list), REFRESH_MS);
    return () => clearInterval(timer);
  }, [list]);
  return (
    <Section
      title="Everyone’s instances"
      about="You can stop any of them. You can read a terminal or a conversation only when its owner shares it with you."
    >
      <PagedList query={instances} label="Everyone’s instances" empty="Nothing is running.">
        {(instance) => <InstanceRow key={instance.id} {...{ instance, list }} />}
      </PagedList>
      <div className="panel-foot">
        <Choice label="Show those that have ended" checked={withEnded} onChange={() => showEnded(!withEnded)} />
      </div>
    </Section>
  );
}

function InstanceRow({ instance, list }: { instance: Instance; list: string }) {
  const { id, name, owner_name, agent_display_name, state_since } = instance;
  return (
    <Row
      title={
        <>
          {may(instance, "view") ? <Link href={`/instances/${id}`}>{name}</Link> : name}
          <ConditionBadge instance={instance} />
        </>
      }
      detail={
        <>
          {owner_name} · {agent_display_name} · <Ago time={state_since} /> <CostBadge instance={instance} />
        </>
      }
    >
      {isLive(instance) && (
        <ConfirmButton
          tone="quiet"
          aria-label={`Stop ${name}`}
          title={`Stop ${name}?`}
          consequence={`All of its processes end. Its files stay. ${owner_name} sees that you stopped it, and can restart it.`}
          verb="Stop"
          run={() => unwrap(api.POST("/api/instances/{id}/stop", byId(id))).then(() => reload(list))}
        >
          Stop
        </ConfirmButton>
      )}
    </Row>
  );
}

export function SharingPolicy() {
  const save = useChange(SHARING_POLICY, (allow_drive: boolean) =>
    unwrap(api.PUT("/api/team/sharing", { body: { allow_drive } })),
  );
  return (
    <Section title="Sharing" about="An owner can always let a colleague view an instance, or approve its requests.">
      <Loaded query={useSharingPolicy()}>
        {({ allow_drive }) => (
          <div className="form padded">
            <Choice
              label="Owners may let colleagues drive"
              hint="Driving is full shell access as the owner. While this is off, those who were given it only view."
              checked={save.isPending ? save.variables : allow_drive}
              onChange={({ target }) => save.mutate(target.checked)}
            />
            <ErrorNotice error={save.error} />
          </div>
        )}
      </Loaded>
    </Section>
  );
}

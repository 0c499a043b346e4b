import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Boundary } from "../api/types";
import { Notice, ServerText } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";

const NETWORKS: Record<Boundary["network"], string> = {
  private: "Outbound access, but not to this host’s loopback or to link-local addresses.",
  offline: "No outbound access, and not this host’s loopback.",
  shared: "Users share this host’s network, and can reach its loopback.",
};

/** From this version Landlock also stops signals and abstract sockets. */
const LANDLOCK_SCOPES = 6;

function landlockDetail(abi: number): string {
  if (abi === 0) return "Instances can read whatever their uid can.";
  return `Version ${abi} confines each instance’s files${abi >= LANDLOCK_SCOPES ? " and signals" : ""}.`;
}

export function BoundarySection() {
  const system = useQuery({ queryKey: ["system"], queryFn: () => unwrap(api.GET("/api/system")) });
  return (
    <Section
      title="Boundary"
      about={
        system.data?.boundary.pods
          ? "What separates users in this cluster. The check below tries it."
          : "What separates users on this machine. The server tried each layer when it started."
      }
    >
      <Loaded query={system}>
        {({ version, boundary }) => (
          <>
            <ul className="rows">{boundary.pods ? <PodLayers {...boundary} /> : <HostLayers {...boundary} />}</ul>
            {boundary.limits.map((limit) => (
              <Notice key={limit} tone="warning">
                <ServerText text={limit} />
              </Notice>
            ))}
            <p className="panel-foot hint">AgentWire {version}</p>
          </>
        )}
      </Loaded>
    </Section>
  );
}

function HostLayers({ sandboxed, own_uid, landlock_abi, cgroups, network }: Boundary) {
  return (
    <>
      <Layer
        on={sandboxed}
        title="Sandbox"
        detail={
          sandboxed ? "Each user sees only their own files and processes." : "Users share this host’s process list."
        }
      />
      <Layer
        on={own_uid}
        title="A uid for each user"
        detail={
          own_uid
            ? "The kernel keeps their files and processes apart."
            : "All users’ processes run under the server’s account."
        }
      />
      <Layer on={network !== "shared"} title="Private network" detail={NETWORKS[network]} />
      {!sandboxed && <Layer on={landlock_abi > 0} title="Landlock" detail={landlockDetail(landlock_abi)} />}
      <Layer
        on={cgroups}
        title="Limits on memory and processes"
        detail={cgroups ? "The kernel enforces those that you set." : "One user can take all of the machine."}
      />
    </>
  );
}

function PodLayers({ landlock_abi }: Boundary) {
  return (
    <>
      <Layer on title="A pod and a volume for each user" detail="It has no privileges, and no token for the cluster." />
      <Layer on title="Private network" detail="Each pod has its own. The NetworkPolicy decides what it reaches." />
      <Layer
        on={landlock_abi > 0}
        title="Landlock"
        detail={`${landlockDetail(landlock_abi)} Seen on this server’s node.`}
      />
      <Layer
        on
        title="Limits on memory and CPU"
        detail="Every pod has them. A user’s own limit on memory comes first."
      />
    </>
  );
}

function Layer({ on, title, detail }: { on: boolean; title: string; detail: string }) {
  return (
    <Row title={title} detail={detail}>
      <span className="condition" data-tone={on ? "ready" : "attention"}>
        {on ? "On" : "Off"}
      </span>
    </Row>
  );
}

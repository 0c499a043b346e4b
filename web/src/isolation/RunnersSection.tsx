import { useAgents } from "../agents/agents";
import { api } from "../api/client";
import type { components } from "../api/schema.gen";
import { usePages } from "../api/usePages";
import { Ago } from "../ui/Ago";
import { ServerText } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded, PagedList } from "../ui/States";

type Runner = components["schemas"]["RunnerStatus"];

const STATES: Record<Runner["state"], { label: string; tone: string; detail?: string }> = {
  running: { label: "Running", tone: "ready" },
  stopped: { label: "Not running", tone: "ended", detail: "It starts when it is needed." },
  unreachable: {
    label: "No answer",
    tone: "failed",
    detail: "See its log: its pod’s, or under runners/ in the data directory.",
  },
};

export function RunnersSection() {
  const runners = usePages("runners", (page) => api.GET("/api/system/runners", page));
  return (
    <Section
      title="Runners"
      about={
        <>
          One process for each user holds their instances. It outlives the server, and keeps its version until{" "}
          <code>agentwire shutdown</code>, or until its pod ends.
        </>
      }
    >
      <PagedList query={runners} label="Runners" empty="There are no users.">
        {({ user, state, facts }) => (
          <Row key={user.id} title={user.name} detail={facts ? <Facts {...facts} /> : STATES[state].detail}>
            <span className="condition" data-tone={STATES[state].tone}>
              {STATES[state].label}
            </span>
          </Row>
        )}
      </PagedList>
    </Section>
  );
}

function Facts({ instances, uid, version, started_at }: NonNullable<Runner["facts"]>) {
  return (
    <>
      {instances} {instances === 1 ? "instance" : "instances"} · uid {uid} · version {version} · started{" "}
      <Ago time={started_at} />
    </>
  );
}

export function AgentVersionsSection() {
  return (
    <Section
      title="Agent versions"
      about={
        <>
          All users run the same programs. <code>agentwire agents install</code> fetches the versions that were tested.
        </>
      }
    >
      <Loaded query={useAgents()}>
        {({ items }) => (
          <ul className="rows" aria-label="Agent versions">
            {items
              .filter(({ capabilities, version }) => capabilities.hooks || version)
              .map(({ agent_type, display_name, version, unverified }) => (
                <Row key={agent_type} title={display_name} detail={version && <ServerText text={unverified ?? ""} />}>
                  <span className="condition" data-tone={!version ? "ended" : unverified ? "attention" : "ready"}>
                    {version ?? "Not installed"}
                  </span>
                </Row>
              ))}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

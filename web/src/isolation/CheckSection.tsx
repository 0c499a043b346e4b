import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { components } from "../api/schema.gen";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import "./isolation.css";

type Crossing = components["schemas"]["Crossing"];

/** From the worst to the best. */
const RESULTS: Record<Crossing["result"], { label: string; tone: string }> = {
  broken: { label: "Broken", tone: "failed" },
  untested: { label: "Not tried", tone: "attention" },
  open: { label: "Open", tone: "attention" },
  held: { label: "Held", tone: "ready" },
};

const count = (crossings: Crossing[], wanted: string) => crossings.filter(({ result }) => result === wanted).length;

export function CheckSection() {
  const check = useQuery({
    queryKey: ["isolation"],
    queryFn: () => unwrap(api.POST("/api/system/isolation")),
    // Each fetch starts two sandboxes, which is too much for every return to the window.
    staleTime: Number.POSITIVE_INFINITY,
    retry: false,
  });
  return (
    <Section
      title="Isolation check"
      about={
        <>
          Two throwaway users get real sandboxes or pods, and one tries each way out. “Open” is a known limit of the
          boundary above. <code>agentwire doctor --isolation</code> does the same.
        </>
      }
    >
      <Loaded query={check}>
        {({ checked_at, crossings }) => (
          <>
            {count(crossings, "broken") > 0 && (
              <Notice tone="error">Something got through that should not have. Do not rely on this boundary.</Notice>
            )}
            <ErrorNotice error={check.error} />
            {[...new Set(crossings.map(({ target }) => target))].map((target) => (
              <Target key={target} name={target} crossings={crossings.filter((it) => it.target === target)} />
            ))}
            <div className="panel-foot check-foot">
              <p className="hint" role="status">
                {count(crossings, "held")} of {crossings.length} held. Checked <Ago time={checked_at} />.
              </p>
              <Button icon="restart" busy={check.isFetching} onClick={() => check.refetch()}>
                Check again
              </Button>
            </div>
          </>
        )}
      </Loaded>
    </Section>
  );
}

function Target({ name, crossings }: { name: string; crossings: Crossing[] }) {
  const held = count(crossings, "held");
  const worst = Object.entries(RESULTS).find(([result]) => count(crossings, result) > 0)?.[1];
  return (
    <details className="check-target" open={held < crossings.length}>
      <summary>
        <span className="condition" data-tone={worst?.tone}>
          {held} of {crossings.length} held
        </span>
        <span className="row-title">{name}</span>
      </summary>
      <ul aria-label={name}>
        {crossings.map(({ attempt, result, detail }) => (
          <li key={attempt}>
            <span>
              {attempt} <span className="hint">{detail}</span>
            </span>
            <span className="condition" data-tone={RESULTS[result].tone}>
              {RESULTS[result].label}
            </span>
          </li>
        ))}
      </ul>
    </details>
  );
}

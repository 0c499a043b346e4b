import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { useMe } from "../account/session";
import { AGENTS, hasSignIn } from "../agents/agents";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { FirstSteps } from "../api/types";
import { usePreference } from "../lib/preference";
import { useLive } from "../live/store";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";

/** It is over with the first approval, or when the person hides it. */
export function useChecklist() {
  const [over, setOver] = usePreference(`checklist.${useMe().data?.id}`, false);
  const changes = useLive((state) => (over ? "" : `${state?.instances.length} ${state?.pending.length}`));
  const query = useQuery({
    queryKey: ["first-steps", changes],
    queryFn: () => unwrap(api.GET("/api/me/first-steps")),
    placeholderData: (earlier) => earlier,
    enabled: !over,
    gcTime: 0,
  });
  const approved = query.data?.approved;
  useEffect(() => {
    if (approved) setOver(true);
  }, [approved, setOver]);
  return { steps: over || approved ? undefined : query.data, loading: query.isLoading, dismiss: () => setOver(true) };
}

interface Step {
  title: string;
  done: boolean;
  how: ReactNode;
  action?: [label: string, href: string];
}

export function Checklist({ steps: { started_agent }, onDismiss }: { steps: FirstSteps; onDismiss(): void }) {
  const admin = useMe().data?.admin;
  // Asking runs each agent's program, which is not worth it once one has started.
  const agents = useQuery({
    queryKey: [AGENTS],
    queryFn: () => unwrap(api.GET("/api/agents")),
    enabled: !started_agent,
  });
  const installed = agents.data?.items.filter((agent) => agent.available && hasSignIn(agent)) ?? [];
  const install = <code>agentwire agents install</code>;
  const steps: Step[] = [
    {
      title: "Install an agent",
      done: started_agent || installed.length > 0,
      how: agents.isLoading ? (
        "Looking for agents on the server…"
      ) : admin ? (
        <>Run {install} on the server, then come back to this page.</>
      ) : (
        <>Ask an admin to run {install} on the server.</>
      ),
    },
    {
      title: "Sign in to it",
      done: started_agent || installed.some(({ authenticated }) => authenticated),
      how: "Use your own account or API key. Nobody else on this server can use it.",
      action: ["Sign in to an agent", "/settings/agents"],
    },
    {
      title: "Give it a task",
      done: started_agent,
      how: "We suggest a small one. It works in a scratch directory until you add a project.",
      action: ["Start an agent", "/instances/new?first"],
    },
    {
      title: "Approve its first command",
      done: false,
      how: (
        <>
          The agent stops before it changes anything, and a card shows you exactly what it wants. To be asked wherever
          you are, <Link href="/settings/notifications">turn on notifications</Link>.
        </>
      ),
    },
  ];
  const next = steps.find(({ done }) => !done);
  return (
    <section className="panel checklist" aria-label="Get started">
      <header>
        <div>
          <h2>Get started</h2>
          <p className="hint">{`${steps.filter(({ done }) => done).length} of ${steps.length} done`}</p>
        </div>
        <Button tone="quiet" onClick={onDismiss}>
          Hide
        </Button>
      </header>
      <ErrorNotice error={agents.error} />
      <ol className="rows">
        {steps.map((step, place) => (
          <li key={step.title} className="row" data-done={step.done} aria-current={step === next ? "step" : undefined}>
            <span className="checklist-mark">{step.done ? <Icon name="check" /> : place + 1}</span>
            <div className="row-text">
              <div className="row-title">
                {step.title}
                {step.done && <span className="visually-hidden">(done)</span>}
              </div>
              {!step.done && <p className="hint">{step.how}</p>}
            </div>
            {step.action && !step.done && (
              <Link href={step.action[1]} className={`button button-${step === next ? "primary" : "plain"}`}>
                {step.action[0]}
              </Link>
            )}
          </li>
        ))}
      </ol>
    </section>
  );
}

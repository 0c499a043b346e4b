import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { Agent, Instance, NewInstance } from "../api/types";
import { Button } from "../ui/Button";
import { Choice, type Fields, Form, Input, TextArea, VERBATIM } from "../ui/Form";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/States";

const createInstance = idempotent<NewInstance, Instance>((options) => unwrap(api.POST("/api/instances", options)));

/** An unknown sign-in state does not stand in the way. */
const canStart = (agent: Agent) => agent.available && agent.authenticated !== false;

function summary(agent: Agent): string {
  if (!agent.available) return "Not installed";
  if (agent.authenticated === false) return "Not signed in";
  return agent.version ? `Ready · version ${agent.version}` : "Ready";
}

export default function NewInstancePage() {
  const agents = useQuery({ queryKey: ["agents"], queryFn: () => unwrap(api.GET("/api/agents")) });
  return (
    <Page title="New instance" lead="It runs under your own home, and keeps going when you leave." narrow>
      <Loaded query={agents}>
        {({ items }) => (
          <NewInstanceForm agents={items} checking={agents.isFetching} checkAgain={() => agents.refetch()} />
        )}
      </Loaded>
    </Page>
  );
}

function NewInstanceForm({ agents, checking, checkAgain }: { agents: Agent[]; checking: boolean; checkAgain(): void }) {
  const [, navigate] = useLocation();
  const [chosenType, choose] = useState<string>();
  // The plain shell can always start, but people come for an agent: show them its cure first.
  const preferred = agents.find((agent) => canStart(agent) && agent.capabilities.model) ?? agents[0];
  const chosen = agents.find(({ agent_type }) => agent_type === chosenType) ?? preferred;
  const create = useMutation({ mutationFn: createInstance });
  const submit = ({ text }: Fields) =>
    create.mutate(
      {
        agent_type: chosen?.agent_type,
        name: text("name").trim() || undefined,
        model: text("model").trim() || undefined,
        prompt: text("prompt").trim() || undefined,
      },
      { onSuccess: ({ id }) => navigate(`/instances/${id}`, { replace: true }) },
    );

  return (
    <Form className="panel padded form" onSubmit={submit}>
      <fieldset className="choices choices-tiles">
        <legend>Agent</legend>
        {agents.map((agent) => (
          <Choice
            key={agent.agent_type}
            type="radio"
            name="agent"
            label={agent.display_name}
            hint={summary(agent)}
            checked={agent === chosen}
            onChange={() => choose(agent.agent_type)}
          />
        ))}
      </fieldset>
      {chosen?.status_message && (
        <Notice tone={canStart(chosen) ? "info" : "warning"}>
          <p>
            <ServerText text={chosen.status_message} />
          </p>
          <div className="cluster">
            <Button busy={checking} onClick={checkAgain}>
              Check again
            </Button>
            {chosen.authenticated === false && <Link href="/settings">Store a key in Settings</Link>}
          </div>
        </Notice>
      )}
      <div className="field-pair">
        <Input label="Name" name="name" optional placeholder="fix-login" {...VERBATIM} />
        {chosen?.capabilities.model && (
          <Input label="Model" name="model" optional placeholder="The agent’s default" {...VERBATIM} />
        )}
      </div>
      <TextArea label="First prompt" name="prompt" optional rows={5} hint="Sent as soon as the instance is ready." />
      <ErrorNotice error={create.error} />
      <div className="dialog-actions">
        <Link href="/" className="button button-plain">
          Cancel
        </Link>
        <Button type="submit" tone="primary" busy={create.isPending} disabled={!chosen || !canStart(chosen)}>
          {create.isPending ? "Starting…" : "Start"}
        </Button>
      </div>
    </Form>
  );
}

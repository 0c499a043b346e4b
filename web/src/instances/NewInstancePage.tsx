import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { hasSignIn, useAgents } from "../agents/agents";
import { SignInButton } from "../agents/SignInButton";
import { api } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { Agent, Instance, NewInstance } from "../api/types";
import { SiteFields, siteInAddress } from "../projects/SiteFields";
import { ChoiceFields } from "../roles/ChoiceFields";
import { PreviewPanel } from "../roles/PreviewPanel";
import { usePreview } from "../roles/usePreview";
import { Button } from "../ui/Button";
import { Choice, type Fields, Form, Input, TextArea, VERBATIM } from "../ui/Form";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/States";

const createInstance = idempotent<NewInstance, Instance>((options) => unwrap(api.POST("/api/instances", options)));

/** Harmless, and sure to need an approval. */
const FIRST_TASK = "Use a shell command to write a greeting to hello.txt.";

/** An unknown sign-in state does not stand in the way. */
const canStart = (agent: Agent) => agent.available && agent.authenticated !== false;

function summary(agent: Agent): string {
  if (!agent.available) return "Unavailable";
  if (agent.authenticated === false) return "Not signed in";
  return ["Ready", agent.version && `version ${agent.version}`, agent.unverified && "unverified"]
    .filter(Boolean)
    .join(" · ");
}

export default function NewInstancePage() {
  const agents = useAgents();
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
  // Only what the person has touched is sent, so that the project and their defaults decide the rest.
  const [wanted, setWanted] = useState<NewInstance>(siteInAddress);
  const isFirstRun = new URLSearchParams(location.search).has("first");
  const isShell = wanted.agent_type === "bare";
  const choices = isShell
    ? { ...wanted, mode: undefined, session_type: undefined, roles: undefined, model: undefined }
    : { ...wanted, model: wanted.model?.trim() || undefined };
  const preview = usePreview(choices);
  const chosenType = wanted.agent_type ?? preview.data?.agent_type;
  const chosen = agents.find(({ agent_type }) => agent_type === chosenType);
  const create = useMutation({ mutationFn: createInstance });
  const submit = ({ text }: Fields) =>
    create.mutate(
      {
        ...choices,
        name: text("name").trim() || undefined,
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
            onChange={() => setWanted({ ...wanted, agent_type: agent.agent_type })}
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
            {chosen.authenticated === false && hasSignIn(chosen) && <SignInButton agent={chosen} />}
          </div>
        </Notice>
      )}
      <SiteFields site={wanted} onChange={(next) => setWanted({ ...wanted, ...next })} />
      <div className="field-pair">
        <Input label="Name" name="name" optional placeholder="fix-login" {...VERBATIM} />
        {chosen?.capabilities.model && (
          <Input
            label="Model"
            optional
            placeholder="As configured"
            value={wanted.model ?? ""}
            onChange={({ target }) => setWanted({ ...wanted, model: target.value })}
            {...VERBATIM}
          />
        )}
      </div>
      {!isShell && (
        <ChoiceFields
          choices={wanted}
          inheritedRoles={preview.data?.roles}
          onChange={(next) => setWanted({ ...wanted, ...next })}
        />
      )}
      <TextArea
        label="First prompt"
        name="prompt"
        optional
        rows={5}
        defaultValue={isFirstRun ? FIRST_TASK : undefined}
        hint="Sent as soon as the instance is ready."
      />
      <PreviewPanel preview={preview.data} error={preview.error} />
      <ErrorNotice error={create.error?.message === preview.error?.message ? null : create.error} />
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

import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useAgents } from "../agents/agents";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { Form, Input, Select, VERBATIM } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { ChoiceFields } from "./ChoiceFields";
import type { Choices } from "./words";

const PREFERENCES = "preferences";

export function Preferences() {
  const stored = useQuery({ queryKey: [PREFERENCES], queryFn: () => unwrap(api.GET("/api/me/preferences")) });
  return (
    <Section title="Defaults" about="For your new instances, where neither you nor the project says otherwise.">
      <Loaded query={stored}>{(stored) => <PreferencesForm stored={stored} />}</Loaded>
    </Section>
  );
}

function PreferencesForm({ stored }: { stored: Choices }) {
  const [choices, setChoices] = useState(stored);
  const agents = useAgents();
  const save = useChange(PREFERENCES, (body: Choices) => unwrap(api.PUT("/api/me/preferences", { body })));
  const change = (next: Choices) => {
    save.reset();
    setChoices(next);
  };
  return (
    <Form
      className="form padded"
      onSubmit={() => save.mutate({ ...choices, model: choices.model?.trim() || undefined })}
    >
      <div className="field-pair">
        <Select
          label="Agent"
          required={false}
          value={choices.agent_type ?? ""}
          onChange={({ target }) => change({ ...choices, agent_type: target.value || undefined })}
        >
          <option value="">As configured</option>
          {agents.data?.items
            .filter(({ agent_type }) => agent_type !== "bare")
            .map(({ agent_type, display_name }) => (
              <option key={agent_type} value={agent_type}>
                {display_name}
              </option>
            ))}
        </Select>
        <Input
          label="Model"
          optional
          placeholder="As configured"
          value={choices.model ?? ""}
          onChange={({ target }) => change({ ...choices, model: target.value })}
          {...VERBATIM}
        />
      </div>
      <ChoiceFields choices={choices} onChange={change} />
      <ErrorNotice error={save.error} />
      <div className="dialog-actions">
        <span className="hint" role="status">
          {save.isSuccess && "Saved"}
        </span>
        <Button type="submit" busy={save.isPending}>
          Save defaults
        </Button>
      </div>
    </Form>
  );
}

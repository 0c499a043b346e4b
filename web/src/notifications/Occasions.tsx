import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { reload } from "../api/useChange";
import { plural } from "../lib/format";
import { Choice, Select } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { useNotifications } from "./Channels";
import { NOTIFICATIONS, type Notifications } from "./subscription";

type Preferences = Notifications["preferences"];

const OCCASIONS: [Preferences["occasions"][number], label: string, hint: string][] = [
  ["requests", "Requests", "A command, edit or plan waits for your approval."],
  ["questions", "Questions", "An agent waits for your answer."],
  ["failures", "Failures", "An instance or a turn ends in an error."],
  ["finished", "Finished turns", "An agent is done and needs nothing."],
];
const ESCALATION_SECONDS = [0, 60, 120, 300, 600, 900, 1800];

function delay(seconds: number) {
  if (seconds === 0) return "At once";
  return `After ${seconds % 60 ? plural(seconds, "second") : plural(seconds / 60, "minute")}`;
}

export function OccasionsSection() {
  return (
    <Section title="When to notify" about="For push and ntfy alike. An instance that you are looking at never buzzes.">
      <Loaded query={useNotifications()}>{({ preferences }) => <Choices stored={preferences} />}</Loaded>
    </Section>
  );
}

function Choices({ stored }: { stored: Preferences }) {
  const [wanted, setWanted] = useState<Preferences>();
  const save = useMutation({
    // One at a time, so that the last choice is the one that stands.
    scope: { id: NOTIFICATIONS },
    mutationFn: (body: Preferences) => unwrap(api.PUT("/api/me/notifications", { body })),
    onSuccess: () => reload(NOTIFICATIONS),
    onSettled: (_, __, body) => setWanted((latest) => (latest === body ? undefined : latest)),
  });
  const shown = wanted ?? stored;
  const choose = (change: Partial<Preferences>) => {
    const next = { ...shown, ...change };
    setWanted(next);
    save.mutate(next);
  };
  return (
    <div className="form padded">
      <fieldset className="choices">
        <legend>Tell me about</legend>
        {OCCASIONS.map(([occasion, label, hint]) => (
          <Choice
            key={occasion}
            label={label}
            hint={hint}
            checked={shown.occasions.includes(occasion)}
            onChange={({ target }) =>
              choose({
                occasions: shown.occasions.filter((it) => it !== occasion).concat(target.checked ? occasion : []),
              })
            }
          />
        ))}
      </fieldset>
      <fieldset className="choices">
        <legend>On the lock screen</legend>
        <Choice
          label="Show details and buttons"
          hint="A push shows the command or message, with Allow and Deny if all of it fits. Some phones let those be pressed while locked."
          checked={shown.show_details}
          onChange={({ target }) => choose({ show_details: target.checked })}
        />
      </fieldset>
      <Select
        label="Also notify my approvers"
        hint="When a request of yours is still unanswered, those who have the approve right on its instance are told too."
        value={shown.escalate_after}
        onChange={({ target }) => choose({ escalate_after: Number(target.value) })}
      >
        {[...new Set([...ESCALATION_SECONDS, stored.escalate_after])]
          .sort((a, b) => a - b)
          .map((seconds) => (
            <option key={seconds} value={seconds}>
              {delay(seconds)}
            </option>
          ))}
      </Select>
      <ErrorNotice error={save.error} />
    </div>
  );
}

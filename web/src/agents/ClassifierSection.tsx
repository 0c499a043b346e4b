import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Classifier } from "../api/types";
import { useChange } from "../api/useChange";
import { Choice } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { Loaded } from "../ui/States";

const CLASSIFIER = "classifier";

const CHOICES: [Classifier, label: string, hint: string][] = [
  ["local", "Local rules", "Free, at once, and nothing leaves this server."],
  [
    "model",
    "A small model",
    "Sends each last message and its todos, of any agent, to Haiku through your Claude Code sign-in, at your cost. The local verdict stands if it fails.",
  ],
];

export function ClassifierSection() {
  const stored = useQuery({ queryKey: [CLASSIFIER], queryFn: () => unwrap(api.GET("/api/me/classifier")) });
  const choose = useChange(CLASSIFIER, (classifier: Classifier) =>
    unwrap(api.PUT("/api/me/classifier", { body: { classifier } })),
  );
  return (
    <Section
      title="Needs an answer"
      about="What decides whether an agent that has ended its turn is waiting for you. For instances that start from now on."
    >
      <Loaded query={stored}>
        {({ classifier }) => (
          <fieldset className="choices padded" aria-label="Classifier">
            {CHOICES.map(([value, label, hint]) => (
              <Choice
                key={value}
                type="radio"
                name={CLASSIFIER}
                label={label}
                hint={hint}
                checked={value === (choose.isPending ? choose.variables : classifier)}
                onChange={() => choose.mutate(value)}
              />
            ))}
          </fieldset>
        )}
      </Loaded>
      <ErrorNotice error={choose.error} />
    </Section>
  );
}

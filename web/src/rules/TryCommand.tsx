import { useMutation } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance, Rule } from "../api/types";
import { Revealed, Sentence } from "../approvals/ExactText";
import { useInstances } from "../live/store";
import { Button } from "../ui/Button";
import { type Fields, Form, Input, Select, VERBATIM } from "../ui/Form";
import { ErrorNotice, Notice, type NoticeTone } from "../ui/Notice";
import { Section } from "../ui/Page";

const MODES: Instance["mode"][] = ["prompted", "bypass", "restricted"];

const VERDICTS: Record<Rule["effect"], [NoticeTone, string]> = {
  allow: ["good", "Allowed"],
  ask: ["warning", "Asks"],
  deny: ["error", "Denied"],
};

export function TryCommand() {
  const running = useInstances()?.filter(({ status, rights }) => status === "running" && rights.includes("own")) ?? [];
  const trial = useMutation({
    mutationFn({ text }: Fields) {
      const mode = MODES.find((mode) => mode === text("as"));
      const body = { command: text("command"), ...(mode ? { mode } : { instance_id: text("as") }) };
      return unwrap(api.POST("/api/rules/try", { body }));
    },
  });
  const ruling = trial.data;

  return (
    <Section title="Try a command" about="Judged by all the rules, in an empty worktree. Nothing is run.">
      <Form className="form padded" onSubmit={trial.mutate}>
        <Input label="Command" name="command" className="input mono" placeholder="git push --force" {...VERBATIM} />
        <div className="trial-as">
          <Select label="As in" name="as">
            {MODES.map((mode) => (
              <option key={mode} value={mode}>
                Mode {mode}
              </option>
            ))}
            {running.map(({ id, name }) => (
              <option key={id} value={id}>
                Instance {name}
              </option>
            ))}
          </Select>
          <Button type="submit" tone="primary" busy={trial.isPending}>
            Try
          </Button>
        </div>
        <ErrorNotice error={trial.error} />
        {ruling && (
          <Notice tone={VERDICTS[ruling.decision][0]}>
            <strong>{ruling.other_approver ? "Asks another approver" : VERDICTS[ruling.decision][1]}</strong>
            {" · "}
            <span className="mono">
              <Revealed text={ruling.rule} />
            </span>
            {[ruling.reason, ...ruling.offers.map(({ sentence }) => `Its card offers: ${sentence}`)].map((line) => (
              <p key={line}>
                <Sentence text={line} />
              </p>
            ))}
          </Notice>
        )}
      </Form>
    </Section>
  );
}

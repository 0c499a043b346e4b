import { useState } from "react";
import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { Matcher, NewRule, Rule, StoredRule } from "../api/types";
import { useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { DialogActions } from "../ui/Dialog";
import { Choice, type Fields, Form, Input, Select, TextArea, VERBATIM } from "../ui/Form";
import { type Access, KINDS, matcherOf, textOf } from "./matchers";

export const listOf = (source: StoredRule["source"]) => `rules of ${source}`;

const createRule = idempotent((options: { body: NewRule }) => unwrap(api.POST("/api/rules", options)));

interface RuleFormProps {
  source: StoredRule["source"];
  stored?: StoredRule;
  close(): void;
}

export function RuleForm({ source, stored, close }: RuleFormProps) {
  const before = stored?.rule;
  const [effect, setEffect] = useState(before?.effect ?? "deny");
  const [kind, setKind] = useState(before?.matcher.kind ?? "prefixes");
  const save = useChange(listOf(source), ({ text, ticked }: Fields) => {
    const rule: Rule = {
      effect,
      matcher: matcherOf(kind, text("text"), text("access") as Access),
      reason: text("reason").trim() || null,
      other_approver: ticked("other_approver").length > 0,
    };
    const body = { name: text("name"), rule };
    return stored
      ? unwrap(api.PUT("/api/rules/{id}", { ...byId(stored.id), body }))
      : createRule({ ...body, team: source === "team" });
  });
  const { field } = KINDS[kind];
  const Text = kind === "prefixes" || kind === "command" ? TextArea : Input;

  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input label="Name" name="name" defaultValue={stored?.name ?? ""} {...VERBATIM} />
      <div className="field-pair">
        <Select label="Effect" value={effect} onChange={({ target }) => setEffect(target.value as Rule["effect"])}>
          <option value="deny">Deny</option>
          <option value="ask">Ask, in bypass too</option>
          <option value="allow">Allow</option>
        </Select>
        <Select label="Applies to" value={kind} onChange={({ target }) => setKind(target.value as Matcher["kind"])}>
          {Object.entries(KINDS).map(([value, { name }]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </Select>
      </div>
      {field && (
        <Text
          {...field}
          name="text"
          className="input mono"
          defaultValue={before && textOf(before.matcher)}
          {...VERBATIM}
        />
      )}
      {kind === "path" && (
        <Select
          label="Access"
          name="access"
          defaultValue={before?.matcher.kind === "path" ? before.matcher.access : "read"}
        >
          <option value="read">{effect === "allow" ? "Reading" : "Reading, changing and deleting"}</option>
          <option value="write">{effect === "allow" ? "Reading and changing" : "Changing and deleting"}</option>
          <option value="delete">{effect === "allow" ? "Reading, changing and deleting" : "Deleting"}</option>
        </Select>
      )}
      <Input
        label="Reason"
        name="reason"
        optional
        hint="Shown on the card, or told to the agent with a denial."
        defaultValue={before?.reason ?? ""}
      />
      {source === "team" && effect === "ask" && (
        <Choice
          name="other_approver"
          label="Someone else must approve"
          hint="Only an admin other than the owner can allow the call. With one admin, nobody can allow theirs."
          defaultChecked={before?.other_approver}
        />
      )}
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

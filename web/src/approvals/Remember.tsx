import { useId, useState } from "react";
import type { Decision, PermissionRequest } from "../api/types";
import { Button } from "../ui/Button";
import { Sentence } from "./ExactText";

type Remembered = NonNullable<Decision["remember"]>;

interface RememberProps {
  request: PermissionRequest;
  isOwner: boolean;
  busy: boolean;
  onRemember(remembered: Remembered): void;
}

/** The rules that could be remembered come first, so that nobody takes one unread. */
export function Remember({ request: { offers, instance_id, project }, isOwner, busy, onRemember }: RememberProps) {
  const name = useId();
  const scopes = (
    [
      ["instance", "This instance", instance_id !== null],
      ["project", "This project", isOwner && project !== null],
      ["always", "Always", isOwner],
    ] as const
  ).filter(([, , possible]) => possible);
  const [offer, setOffer] = useState(0);
  const [scope, setScope] = useState(scopes[0]?.[0]);
  const rule = offers[offer]?.rule;
  if (!rule || !scope) return null;

  return (
    <fieldset className="remember">
      <legend className="visually-hidden">Rule to remember</legend>
      {offers.map(({ sentence }, place) => (
        <label className="choice" key={sentence}>
          <input type="radio" name={name} checked={place === offer} onChange={() => setOffer(place)} />
          <span>
            <Sentence text={sentence} />
          </span>
        </label>
      ))}
      <select
        className="input"
        aria-label="Where the rule holds"
        value={scope}
        onChange={({ target }) => setScope(target.value as Remembered["scope"])}
      >
        {scopes.map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      <Button busy={busy} onClick={() => onRemember({ scope, rule })}>
        Allow and remember
      </Button>
    </fieldset>
  );
}

import "./roles.css";
import { Choice, Select } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { useRoles } from "./useRoles";
import { type Choices, MODES, type Mode, SESSION_TYPES, type SessionType } from "./words";

interface ChoiceFieldsProps {
  choices: Choices;
  /** The roles that are ticked while `choices` has none of its own. */
  inheritedRoles?: string[];
  onChange(choices: Choices): void;
}

/** Type, mode and roles. What is left alone stays unset, so that the next layer decides it. */
export function ChoiceFields({ choices, inheritedRoles = [], onChange }: ChoiceFieldsProps) {
  const roles = useRoles();
  const ticked = choices.roles ?? inheritedRoles;
  // A project's own roles are in no list, but they can be in use.
  const names = [...new Set([...(roles.data ?? []).map(({ name }) => name), ...inheritedRoles, ...ticked])];
  const toggle = (name: string) =>
    onChange({
      ...choices,
      roles: ticked.includes(name) ? ticked.filter((other) => other !== name) : [...ticked, name],
    });
  const types = { ...(choices.session_type && { [choices.session_type]: choices.session_type }), ...SESSION_TYPES };
  return (
    <>
      <div className="field-pair">
        <Select
          label="Mode"
          required={false}
          value={choices.mode ?? ""}
          onChange={({ target }) => onChange({ ...choices, mode: (target.value as Mode) || undefined })}
        >
          <option value="">As configured</option>
          {Object.entries(MODES).map(([mode, meaning]) => (
            <option key={mode} value={mode}>
              {mode}: {meaning.toLowerCase()}
            </option>
          ))}
        </Select>
        <Select
          label="Type"
          required={false}
          value={choices.session_type ?? ""}
          onChange={({ target }) => onChange({ ...choices, session_type: (target.value as SessionType) || undefined })}
        >
          <option value="">As configured</option>
          {Object.entries(types).map(([type, label]) => (
            <option key={type} value={type}>
              {label}
            </option>
          ))}
        </Select>
      </div>
      <fieldset className="choices role-choices">
        <legend>Roles</legend>
        {names.map((name) => (
          <Choice
            key={name}
            label={name}
            title={roles.data?.find((role) => role.name === name)?.description ?? undefined}
            checked={ticked.includes(name)}
            onChange={() => toggle(name)}
          />
        ))}
      </fieldset>
      <ErrorNotice error={roles.error} />
    </>
  );
}

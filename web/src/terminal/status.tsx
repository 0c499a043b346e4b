import type { Person } from "../api/types";
import { Icon } from "../ui/Icon";
import type { TerminalStatus } from "./link";

export function LinkBadge({ status: { link, exit } }: { status: TerminalStatus }) {
  const ending = exit && (exit.code === null ? "Ended" : `Exited with code ${exit.code}`);
  const label = { connecting: "Connecting", open: "Connected", reconnecting: "Reconnecting" }[link];
  return (
    <span className="condition" data-tone={exit ? "ended" : link === "open" ? "ready" : "attention"} role="status">
      {ending ?? label}
    </span>
  );
}

/** Laid over a screen that may be out of date. */
export function LinkNotice({ status: { link, exit, keysDropped } }: { status: TerminalStatus }) {
  if (exit || (link !== "reconnecting" && !keysDropped)) return null;
  return (
    <div className="terminal-veil">
      <div className="terminal-notice" role="alert">
        <span className="wire-pulse" />
        <strong>Reconnecting to the terminal</strong>
        <span>
          {keysDropped ? "What you typed was not sent, and won’t be sent later." : "Typing is off until it is back."}
        </span>
      </div>
    </div>
  );
}

export function Viewers({ viewers }: { viewers: Person[] }) {
  const people = new Map<string, { name: string; screens: number }>();
  for (const { id, name } of viewers) people.set(id, { name, screens: (people.get(id)?.screens ?? 0) + 1 });
  const names = [...people.values()]
    .map(({ name, screens }) => (screens > 1 ? `${name} ×${screens}` : name))
    .join(", ");
  return (
    <span className="terminal-viewers" title={names && `Watching: ${names}`}>
      {names && (
        <>
          <Icon name="eye" />
          <span className="visually-hidden">Watching: </span>
          <span className="clipped">{names}</span>
        </>
      )}
    </span>
  );
}

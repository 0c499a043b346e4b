import { useState } from "react";
import { ApprovalQueue } from "../approvals/ApprovalQueue";
import { hasTouchScreen } from "../lib/device";
import { plural } from "../lib/format";
import { usePending } from "../live/store";
import { useLooking } from "../notifications/looking";
import { Button } from "../ui/Button";

export const focusTerminalIn = (stage: HTMLElement | null) =>
  stage?.querySelector<HTMLElement>(".xterm textarea")?.focus();

export const leaveTerminalIn = (stage: HTMLElement | null) =>
  stage?.querySelector<HTMLElement>(".card, .terminal-bar button")?.focus();

/** Floats over the terminal in `stage`, so that a request never changes its size. */
export function RequestsOverlay({ instanceId, stage }: { instanceId: string; stage: { current: HTMLElement | null } }) {
  useLooking(instanceId);
  const requests = usePending().filter(({ instance_id }) => instance_id === instanceId);
  const [foldedId, fold] = useState<string>();
  const first = requests[0];
  const folded = first !== undefined && first.id === foldedId;
  // Only after the person's own decision: a card that was settled elsewhere may take a half-typed reason with it.
  const returnToTerminal = () => {
    const inCard = document.activeElement === document.body || document.activeElement?.closest(".card");
    if (inCard && !hasTouchScreen()) focusTerminalIn(stage.current);
  };
  return (
    <div className="overlay">
      {!folded && <ApprovalQueue requests={requests} limit={1} onDecided={returnToTerminal} />}
      {first && (
        <Button
          className="overlay-toggle"
          icon={folded ? "down" : "up"}
          onClick={() => fold(folded ? undefined : first.id)}
        >
          {folded ? `${plural(requests.length, "request")} waiting` : "Hide"}
        </Button>
      )}
    </div>
  );
}

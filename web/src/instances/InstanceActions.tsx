import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { useFlash } from "../lib/useFlash";
import { publish } from "../live/store";
import { WorktreeMenu } from "../projects/WorktreeMenu";
import { may } from "../sharing/rights";
import { ShareDialog } from "../sharing/ShareDialog";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogButton } from "../ui/Dialog";
import { isLive, takesInput } from "./condition";

/** A phone shows only the icon. */
const label = (text: string) => <span className="wide-only">{text}</span>;

export function InstanceActions({ instance }: { instance: Instance }) {
  const { id, name } = instance;
  const [live, isOwn, isHosted] = [isLive(instance), may(instance, "own"), instance.location === "hosted"];
  const [, navigate] = useLocation();
  const [failure, flash] = useFlash();
  const act = (action: "interrupt" | "stop" | "restart") => unwrap(api.POST(`/api/instances/{id}/${action}`, byId(id)));
  const atOnce = useMutation({ mutationFn: act, onError: (error) => flash(error.message) });
  const remove = async () => {
    await unwrap(api.DELETE("/api/instances/{id}", byId(id)));
    navigate("/", { replace: true });
    publish({ type: "instance.deleted", data: { id } });
  };

  return (
    <div className="workbench-actions">
      {isOwn && (
        <DialogButton
          icon="people"
          title={`Share ${name}`}
          content={(close) => <ShareDialog {...{ instance, close }} />}
        >
          {label(instance.shared ? "Shared" : "Share")}
        </DialogButton>
      )}
      {isOwn && isHosted && <WorktreeMenu instance={instance} />}
      {live && takesInput(instance) && (
        <Button icon="pause" busy={atOnce.isPending} onClick={() => atOnce.mutate("interrupt")}>
          {label("Interrupt")}
        </Button>
      )}
      {live && isOwn && isHosted && !instance.capped && (
        <ConfirmButton
          icon="restart"
          title={`Restart ${name}?`}
          consequence="Its processes end and it starts again, in the same directory."
          verb="Restart"
          run={() => act("restart")}
        >
          {label("Restart")}
        </ConfirmButton>
      )}
      {live && may(instance, "stop") && (
        <ConfirmButton
          icon="stop"
          title={`Stop ${name}?`}
          consequence={
            isHosted
              ? `All of its processes end. Its files and last screen stay, and ${isOwn ? "you" : instance.owner_name} can restart it.`
              : "Under agentwire run, the agent ends on its machine. Any other only loses its connection to this server."
          }
          verb="Stop"
          run={() => act("stop")}
        >
          {label("Stop")}
        </ConfirmButton>
      )}
      {!live && isOwn && isHosted && (
        <Button tone="primary" icon="restart" busy={atOnce.isPending} onClick={() => atOnce.mutate("restart")}>
          Restart
        </Button>
      )}
      {isOwn && (
        <ConfirmButton
          icon="trash"
          title={`Delete ${name}?`}
          consequence="It stops and leaves your list for good. The files in its directory stay."
          verb="Delete"
          run={remove}
        >
          {label("Delete")}
        </ConfirmButton>
      )}
      {failure && (
        <div className="toast" role="alert">
          {failure}
        </div>
      )}
    </div>
  );
}

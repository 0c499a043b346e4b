import "./workbench.css";
import { useQuery } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { Link } from "wouter";
import { LoginBar } from "../agents/LoginBar";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { ApprovalQueue } from "../approvals/ApprovalQueue";
import { hasTouchScreen } from "../lib/device";
import { plural } from "../lib/format";
import { instanceKey, useInstances, usePending } from "../live/store";
import { useTitle } from "../live/useTitle";
import { TerminalView } from "../terminal/TerminalView";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Notice, ServerText } from "../ui/Notice";
import { Loaded } from "../ui/States";
import { AgentBadge, ConditionBadge, GateBadge } from "./badges";
import { isLive } from "./condition";
import { InstanceActions } from "./InstanceActions";
import { PromptBox } from "./PromptBox";
import { OpenPanel, Tabs, usePanel } from "./panels";

export default function InstancePage({ id }: { id: string }) {
  const streamed = useInstances()?.find((instance) => instance.id === id);
  // The stream may not have begun, and it leaves out instances that ended long ago.
  const fetched = useQuery({
    queryKey: instanceKey(id),
    queryFn: () => unwrap(api.GET("/api/instances/{id}", byId(id))),
    enabled: !streamed,
    gcTime: 0,
  });
  const instance = streamed ?? fetched.data;
  useTitle(instance?.name ?? "Instance");
  return (
    <main className="workbench">
      <Loaded query={{ ...fetched, data: instance }}>{(instance) => <Workbench instance={instance} />}</Loaded>
    </main>
  );
}

function Workbench({ instance }: { instance: Instance }) {
  const stage = useRef<HTMLDivElement>(null);
  const panel = usePanel(instance);
  const leaveTerminal = () => stage.current?.querySelector<HTMLElement>(".card, .terminal-bar button")?.focus();
  // Only after the person's own decision: a card that was settled elsewhere may take a half-typed reason with it.
  const returnToTerminal = () => {
    const inCard = document.activeElement === document.body || document.activeElement?.closest(".card");
    if (inCard && !hasTouchScreen()) stage.current?.querySelector<HTMLElement>(".xterm textarea")?.focus();
  };
  const notes = [instance.status_message, ...instance.warnings].filter((note) => note !== null);
  return (
    <>
      <header className="workbench-head">
        <Link href="/" className="button button-quiet button-icon" aria-label="All instances">
          <Icon name="back" />
        </Link>
        <div className="workbench-title">
          <h1 className="clipped">{instance.name}</h1>
          <ConditionBadge instance={instance} />
        </div>
        <div className="workbench-facts hint">
          <span className="clipped">
            <AgentBadge instance={instance} /> {instance.model}
          </span>
          <GateBadge gate={instance.gate} />
          {instance.mode !== "prompted" && <span className="tag tag-warning">{instance.mode}</span>}
          {instance.roles.length > 0 && <span className="clipped">{instance.roles.join(", ")}</span>}
          {instance.branch && <span className="mono clipped">{instance.branch}</span>}
          <span className="workbench-path mono clipped" title={instance.path}>
            {instance.path}
          </span>
        </div>
        <InstanceActions instance={instance} />
      </header>
      {notes.length > 0 && (
        <Notice tone={instance.status === "error" ? "error" : "warning"}>
          {notes.map((note) => (
            <p key={note}>
              <ServerText text={note} />
            </p>
          ))}
        </Notice>
      )}
      {instance.login && <LoginBar instance={instance} />}
      <Tabs {...panel} />
      <div className="stage" ref={stage}>
        <RequestsOverlay instanceId={instance.id} onDecided={returnToTerminal} />
        <TerminalView instanceId={instance.id} live={isLive(instance)} onLeave={leaveTerminal} />
        <OpenPanel {...panel} />
      </div>
      <PromptBox instance={instance} />
    </>
  );
}

/** Floats over the terminal, so that a request never changes its size. */
function RequestsOverlay({ instanceId, onDecided }: { instanceId: string; onDecided(): void }) {
  const requests = usePending().filter(({ instance_id }) => instance_id === instanceId);
  const [foldedId, fold] = useState<string>();
  const first = requests[0];
  const folded = first !== undefined && first.id === foldedId;
  return (
    <div className="overlay">
      {!folded && <ApprovalQueue requests={requests} limit={1} onDecided={onDecided} />}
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

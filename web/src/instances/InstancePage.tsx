import "./workbench.css";
import { useQuery } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { flushSync } from "react-dom";
import { Link } from "wouter";
import { LoginBar } from "../agents/LoginBar";
import { api, byId } from "../api/client";
import { isRefusal, unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { hasTouchScreen } from "../lib/device";
import { capNote } from "../limits/caps";
import { instanceKey, useLive } from "../live/store";
import { useTitle } from "../live/useTitle";
import { useWaiting } from "../queue/useQueue";
import { may } from "../sharing/rights";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { Icon } from "../ui/Icon";
import { Notice, ServerText } from "../ui/Notice";
import { Blank, Loaded } from "../ui/States";
import { AgentBadge, ConditionBadge, CostBadge, GateBadge, SelfReportedBadge } from "./badges";
import { hasTerminal, takesInput } from "./condition";
import { InstanceActions } from "./InstanceActions";
import { LazyTerminal } from "./LazyTerminal";
import { PromptBox } from "./PromptBox";
import { OpenPanel, Tabs, usePanel } from "./panels";
import { focusTerminalIn, leaveTerminalIn, RequestsOverlay } from "./RequestsOverlay";
import { useKeyboardRoom } from "./useKeyboardRoom";

export default function InstancePage({ id }: { id: string }) {
  const streamed = useLive((state) => state?.instances.find((instance) => instance.id === id));
  // The stream may not have begun, and it leaves out instances that ended long ago.
  const fetched = useQuery({
    queryKey: instanceKey(id),
    queryFn: () => unwrap(api.GET("/api/instances/{id}", byId(id))),
    enabled: !streamed,
    gcTime: 0,
  });
  // What was fetched earlier must not outlast a share.
  const instance = streamed ?? (fetched.error && isRefusal(fetched.error) ? undefined : fetched.data);
  useTitle(instance?.name ?? "Instance");
  return (
    <main className="workbench">
      <Loaded query={{ ...fetched, data: instance }}>{(instance) => <Workbench instance={instance} />}</Loaded>
    </main>
  );
}

/** A phone hides the top bar here, so this carries its count. */
function BackToQueue() {
  const waiting = useWaiting();
  return (
    <Link href="/" className="button button-quiet button-icon" aria-label="All instances">
      <Icon name="back" />
      {waiting ? <span className="count workbench-waiting">{waiting}</span> : null}
    </Link>
  );
}

function Workbench({ instance }: { instance: Instance }) {
  const stage = useRef<HTMLDivElement>(null);
  const panel = usePanel(instance);
  // Once it has been shown it stays, so that it keeps its connection and its place.
  const [showsTerminal, showTerminal] = useState(false);
  if (!showsTerminal && !panel.open && hasTerminal(instance)) showTerminal(true);
  const enterTerminal = () => {
    flushSync(() => panel.show("terminal"));
    if (!hasTouchScreen()) focusTerminalIn(stage.current);
  };
  useShortcuts({ t: hasTerminal(instance) ? enterTerminal : undefined });
  useKeyboardRoom();
  const notes = [capNote(instance), instance.status_message, ...instance.warnings].filter((note) => note !== null);
  return (
    <>
      <header className="workbench-head">
        <BackToQueue />
        <div className="workbench-title">
          <h1 className="clipped">{instance.name}</h1>
          <ConditionBadge instance={instance} />
        </div>
        <div className="workbench-facts hint">
          <span className="clipped">
            <AgentBadge instance={instance} /> <span className="workbench-model">{instance.model}</span>
          </span>
          {!may(instance, "own") && <span className="clipped">owned by {instance.owner_name}</span>}
          <SelfReportedBadge instance={instance} />
          <GateBadge gate={instance.gate} />
          {instance.mode !== "prompted" && <span className="tag tag-warning">{instance.mode}</span>}
          {instance.roles.length > 0 && <span className="clipped">{instance.roles.join(", ")}</span>}
          {instance.branch && <span className="mono clipped">{instance.branch}</span>}
          <CostBadge instance={instance} />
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
      {instance.login && may(instance, "own") && <LoginBar instance={instance} />}
      <Tabs {...panel} onTerminal={enterTerminal} />
      <div className="stage" ref={stage}>
        <RequestsOverlay instanceId={instance.id} stage={stage} />
        {!panel.open && hasTerminal(instance) && !instance.path && (
          <div className="panel stage-panel">
            <Blank title="This instance has not started yet">Its terminal shows here once its runner is up.</Blank>
          </div>
        )}
        {showsTerminal && hasTerminal(instance) && instance.path && (
          <LazyTerminal instance={instance} onLeave={() => leaveTerminalIn(stage.current)} />
        )}
        {!panel.open && !hasTerminal(instance) && (
          <div className="panel stage-panel">
            {may(instance, "view") ? (
              <Blank title="This agent runs on another machine">Its terminal is there. Its requests show here.</Blank>
            ) : (
              <Blank title={`This instance is ${instance.owner_name}’s`}>
                Its terminal and conversation are not shared with you. Any request that you may decide shows here.
              </Blank>
            )}
          </div>
        )}
        <OpenPanel {...panel} />
      </div>
      {takesInput(instance) && <PromptBox instance={instance} />}
    </>
  );
}

import "./webhooks.css";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Health, type Test, TestButton, TestResult } from "../notifications/TestButton";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogButton } from "../ui/Dialog";
import { ErrorNotice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { PagedList } from "../ui/States";
import { DeliveryLog, logOf } from "./DeliveryLog";
import { LIST, SecretForm, type Webhook, WebhookForm } from "./WebhookForm";

export function Webhooks() {
  const webhooks = usePages(LIST, (page) => api.GET("/api/webhooks", page));
  return (
    <Section
      title="Webhooks"
      about="Sends changes of state and permission requests to an address of yours, signed in the Standard Webhooks format. They hold commands and agents’ last messages."
    >
      <PagedList query={webhooks} label="Webhooks" empty="None yet.">
        {(webhook) => <WebhookRow key={webhook.id} webhook={webhook} />}
      </PagedList>
      <div className="panel-foot">
        <DialogButton icon="plus" title="New webhook" content={(close) => <WebhookForm close={close} />}>
          New webhook
        </DialogButton>
      </div>
    </Section>
  );
}

function WebhookRow({ webhook }: { webhook: Webhook }) {
  const { id, name, url, events, paused_because } = webhook;
  const [showsLog, showLog] = useState(false);
  const test: Test = useMutation({
    mutationFn: () => unwrap(api.POST("/api/webhooks/{id}/test", byId(id))),
    onSettled: () => Promise.all([reload(LIST), reload(logOf(id))]),
  });
  const pause = useChange(LIST, (paused: boolean) =>
    unwrap(api.PATCH("/api/webhooks/{id}", { ...byId(id), body: { paused } })),
  );
  return (
    <li className="webhook">
      <div className="row-title">
        {name} {paused_because && <span className="tag tag-warning">Paused</span>}
      </div>
      <div className="hint mono breakable">{url ?? "Stored under another server key. Remove it and add it again."}</div>
      <div className="hint">{events.join(", ")}</div>
      <div className="hint breakable">{paused_because ?? <Health of={webhook} />}</div>
      <div className="webhook-actions">
        <Button
          tone="quiet"
          icon={showsLog ? "up" : "down"}
          aria-expanded={showsLog}
          onClick={() => showLog(!showsLog)}
        >
          Deliveries
        </Button>
        <TestButton test={test} id={id} />
        <DialogButton tone="quiet" title={`Edit ${name}`} content={(close) => <WebhookForm {...{ webhook, close }} />}>
          Edit
        </DialogButton>
        <Button tone="quiet" busy={pause.isPending} onClick={() => pause.mutate(!paused_because)}>
          {paused_because ? "Resume" : "Pause"}
        </Button>
        <DialogButton
          tone="quiet"
          title={`New secret for ${name}`}
          content={(close) => <SecretForm {...{ id, close }} />}
        >
          New secret
        </DialogButton>
        <ConfirmButton
          tone="quiet"
          title={`Remove ${name}?`}
          consequence="Its log goes with it, and what is still queued is not sent."
          verb="Remove"
          run={() => unwrap(api.DELETE("/api/webhooks/{id}", byId(id))).then(() => reload(LIST))}
        >
          Remove
        </ConfirmButton>
      </div>
      <TestResult test={test} accepted="The receiver took a heartbeat event." />
      <ErrorNotice error={pause.error} />
      {showsLog && <DeliveryLog id={id} />}
    </li>
  );
}

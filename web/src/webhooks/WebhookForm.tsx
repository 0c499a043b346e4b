import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { components } from "../api/schema.gen";
import { useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { DialogActions } from "../ui/Dialog";
import { Choice, type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { ShownOnce } from "../ui/ShownOnce";

export type Webhook = components["schemas"]["Webhook"];
type WebhookEvent = Webhook["events"][number];

export const LIST = "webhooks";

const EVENTS: Record<WebhookEvent, string> = {
  "instance.updated": "An instance was created, changed its status or state, or ended a turn.",
  "instance.deleted": "An instance was deleted.",
  "permission.requested": "A request waits for a person.",
  "permission.settled": "It was allowed, denied, cancelled, or has expired.",
};

const createWebhook = idempotent((options: { body: components["schemas"]["NewWebhook"] }) =>
  unwrap(api.POST("/api/webhooks", options)),
);

const Secret = (props: { secret: string; close(): void }) => (
  <ShownOnce label="Signing secret" hint="Give it to the receiver now. It is not shown again." {...props} />
);

export function WebhookForm({ webhook, close }: { webhook?: Webhook; close(): void }) {
  const save = useChange(LIST, async ({ text, ticked }: Fields) => {
    const body = { url: text("url"), name: text("name") || null, events: ticked("event") as WebhookEvent[] };
    if (!webhook) return createWebhook(body);
    await unwrap(api.PATCH("/api/webhooks/{id}", { ...byId(webhook.id), body }));
    close();
  });
  if (save.data) return <Secret secret={save.data.secret} close={close} />;
  return (
    <Form onSubmit={save.mutate}>
      <Input
        label="Address"
        name="url"
        type="url"
        placeholder="https://example.com/hooks/agentwire"
        defaultValue={webhook?.url ?? ""}
        {...VERBATIM}
      />
      <Input label="Name" name="name" defaultValue={webhook?.name} optional={!webhook} {...VERBATIM} />
      <fieldset className="choices">
        <legend>Events</legend>
        {Object.entries(EVENTS).map(([event, meaning]) => (
          <Choice
            key={event}
            name="event"
            value={event}
            label={event}
            hint={meaning}
            defaultChecked={webhook?.events.includes(event as WebhookEvent) ?? true}
          />
        ))}
      </fieldset>
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          {webhook ? "Save" : "Create webhook"}
        </Button>
      </DialogActions>
    </Form>
  );
}

export function SecretForm({ id, close }: { id: string; close(): void }) {
  const replace = useChange(LIST, (id: string) => unwrap(api.POST("/api/webhooks/{id}/secret", byId(id))));
  if (replace.data) return <Secret secret={replace.data.secret} close={close} />;
  return (
    <Form onSubmit={() => replace.mutate(id)}>
      <p className="muted">
        For 24 hours each message is signed with both secrets, so that the receiver can change over without a gap.
      </p>
      <DialogActions error={replace.error} close={close}>
        <Button type="submit" tone="primary" busy={replace.isPending}>
          Replace the secret
        </Button>
      </DialogActions>
    </Form>
  );
}

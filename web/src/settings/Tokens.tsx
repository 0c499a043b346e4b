import { useState } from "react";
import { useMe } from "../account/session";
import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { ApiToken, NewToken, Scope } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { serverNow } from "../lib/clock";
import { DAY_MS, formatAge, formatDate } from "../lib/format";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Choice, type Fields, Form, Input, Select, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { ShownOnce } from "../ui/ShownOnce";
import { PagedList } from "../ui/States";

const LIST = "tokens";
const LIFETIME_DAYS = [7, 30, 90, 365];

const SCOPES: Record<Scope, string> = {
  read: "See your instances, their output and your requests.",
  instances: "Start instances and type in them. This is shell access as you.",
  request: "Ask you for a permission.",
  approve: "Allow or deny requests in your name.",
  admin: "Manage users.",
};

const createToken = idempotent((options: { body: NewToken }) => unwrap(api.POST("/api/tokens", options)));

export function Tokens() {
  const tokens = usePages(LIST, (page) => api.GET("/api/tokens", page));
  return (
    <Section
      title="API tokens"
      about={
        <>
          For scripts and CI. A token with the <code>instances</code> scope is shell access as you.
          <br />
          <a href="api/docs">API reference</a>
        </>
      }
    >
      <PagedList query={tokens} label="API tokens" empty="None yet.">
        {(token) => <TokenRow key={token.id} token={token} />}
      </PagedList>
      <div className="panel-foot">
        <DialogButton icon="plus" title="New API token" content={(close) => <TokenForm close={close} />}>
          New token
        </DialogButton>
      </div>
    </Section>
  );
}

function TokenRow({ token: { id, name, scopes, expires_at, last_used_at } }: { token: ApiToken }) {
  const expiry = `${Date.parse(expires_at) < serverNow() ? "Expired" : "Expires"} ${formatDate(expires_at)}`;
  const use = last_used_at ? `Used ${formatAge(serverNow() - Date.parse(last_used_at))}` : "Never used";
  const tags = scopes.map((scope) => (
    <span key={scope} className="tag">
      {scope}
    </span>
  ));
  return (
    <Row
      title={
        <>
          {name} {tags}
        </>
      }
      detail={`${use} · ${expiry}`}
    >
      <ConfirmButton
        tone="quiet"
        title={`Revoke ${name}?`}
        consequence="Whatever uses this token stops working at once."
        verb="Revoke"
        run={() => unwrap(api.DELETE("/api/tokens/{id}", byId(id))).then(() => reload(LIST))}
      >
        Revoke
      </ConfirmButton>
    </Row>
  );
}

function TokenForm({ close }: { close(): void }) {
  const admin = useMe().data?.admin;
  // Fixed, so that submitting again sends the same body, and so the same idempotency key.
  const [openedAt] = useState(serverNow);
  const create = useChange(LIST, ({ text, ticked }: Fields) =>
    createToken({
      name: text("name"),
      scopes: ticked("scope") as Scope[],
      expires_at: new Date(openedAt + Number(text("days")) * DAY_MS).toISOString(),
    }),
  );
  if (create.data) {
    return (
      <ShownOnce label="Token" hint="Copy it now. It is not shown again." secret={create.data.token} close={close} />
    );
  }
  return (
    <Form onSubmit={create.mutate}>
      <div className="field-pair">
        <Input label="Name" name="name" placeholder="ci" {...VERBATIM} />
        <Select label="Expires in" name="days" defaultValue={90}>
          {LIFETIME_DAYS.map((days) => (
            <option key={days} value={days}>
              {days} days
            </option>
          ))}
        </Select>
      </div>
      <fieldset className="choices">
        <legend>Scopes</legend>
        {Object.entries(SCOPES)
          .filter(([scope]) => admin || scope !== "admin")
          .map(([scope, meaning]) => (
            <Choice
              key={scope}
              name="scope"
              value={scope}
              label={scope}
              hint={meaning}
              defaultChecked={scope === "read"}
            />
          ))}
      </fieldset>
      <DialogActions error={create.error} close={close}>
        <Button type="submit" tone="primary" busy={create.isPending}>
          Create token
        </Button>
      </DialogActions>
    </Form>
  );
}

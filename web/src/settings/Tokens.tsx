import { useState } from "react";
import { useMe } from "../account/session";
import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { ApiToken, NewToken, Scope, ServiceAccount } from "../api/types";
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

const LIFETIME_DAYS = [7, 30, 90, 365];

const SCOPES: Record<Scope, string> = {
  read: "See your instances, their output and your requests.",
  instances: "Start instances and type in them. This is shell access as you.",
  request: "Ask you for a permission.",
  approve: "Allow or deny requests in your name.",
  admin: "Manage users and limits, and stop any instance.",
};

const SERVICE_SCOPES: Partial<typeof SCOPES> = {
  read: "See its instances, their output and its requests.",
  instances: "Start instances and type in them. This is shell access as the account.",
  request: "Ask its approvers for a permission.",
  approve: "Decide its own requests, with no person involved.",
};

/** The tokens are a service account's, or else the user's own. */
interface Holder {
  account?: ServiceAccount;
}

const listOf = (account?: ServiceAccount) => (account ? `tokens-${account.id}` : "tokens");
const routeOf = (account?: ServiceAccount) => (account ? "/api/service-accounts/{id}/tokens" : "/api/tokens");

const revoke = (account: Holder["account"], token_id: string) =>
  account
    ? api.DELETE("/api/service-accounts/{id}/tokens/{token_id}", { params: { path: { id: account.id, token_id } } })
    : api.DELETE("/api/tokens/{id}", byId(token_id));

export function Tokens({ account }: Holder) {
  const path = { id: account?.id ?? "" };
  const tokens = usePages(listOf(account), ({ params }) => api.GET(routeOf(account), { params: { ...params, path } }));
  const title = account ? `API tokens of ${account.name}` : "API tokens";
  return (
    <Section
      title={title}
      about={
        <>
          For scripts and CI. A token with the <code>instances</code> scope is shell access as {account?.name ?? "you"}.
          <br />
          <a href="api/docs">API reference</a>
        </>
      }
    >
      <PagedList query={tokens} label={title} empty="None yet.">
        {(token) => <TokenRow key={token.id} {...{ token, account }} />}
      </PagedList>
      <div className="panel-foot">
        <DialogButton icon="plus" title="New API token" content={(close) => <TokenForm {...{ close, account }} />}>
          New token
        </DialogButton>
      </div>
    </Section>
  );
}

function TokenRow({ token: { id, name, scopes, expires_at, last_used_at }, account }: Holder & { token: ApiToken }) {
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
        run={() => unwrap(revoke(account, id)).then(() => reload(listOf(account)))}
      >
        Revoke
      </ConfirmButton>
    </Row>
  );
}

function TokenForm({ close, account }: Holder & { close(): void }) {
  const [createToken] = useState(() =>
    idempotent((options: { body: NewToken }) =>
      unwrap(api.POST(routeOf(account), { ...options, ...byId(account?.id ?? "") })),
    ),
  );
  const admin = useMe().data?.admin;
  // Fixed, so that submitting again sends the same body, and so the same idempotency key.
  const [openedAt] = useState(serverNow);
  const create = useChange(listOf(account), ({ text, ticked }: Fields) =>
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
        {Object.entries(account ? SERVICE_SCOPES : SCOPES)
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

import { useState } from "react";
import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { NewServiceAccount, ServiceAccount } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { GitSettings } from "../projects/GitSettings";
import { Tokens } from "../settings/Tokens";
import { ServiceVariables } from "../settings/Variables";
import { usePeople } from "../sharing/people";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Choice, type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { Loaded, PagedList } from "../ui/States";

const LIST = "service-accounts";
const DISABLE = ["Disable", "Its tokens and instances end now. Its files stay."] as const;
const ENABLE = ["Enable", "It can have tokens again. The old ones do not come back."] as const;

const create = idempotent((options: { body: NewServiceAccount }) => unwrap(api.POST("/api/service-accounts", options)));

export function ServiceAccounts() {
  const accounts = usePages(LIST, (page) => api.GET("/api/service-accounts", page));
  const [openId, open] = useState<string>();
  const opened = accounts.data?.find(({ id, disabled }) => id === openId && !disabled);
  return (
    <>
      <Section
        title="Service accounts"
        about="For CI jobs and bots. Each has its own home, belongs to the team, and outlives the admin who made it."
      >
        <PagedList query={accounts} label="Service accounts" empty="None yet.">
          {(account) => <AccountRow key={account.id} {...{ account, open }} isOpen={account === opened} />}
        </PagedList>
        <div className="panel-foot">
          <DialogButton
            icon="plus"
            title="New service account"
            content={(close) => <AccountForm {...{ close, open }} />}
          >
            New service account
          </DialogButton>
        </div>
      </Section>
      {opened && <Tokens key={`tokens-${opened.id}`} account={opened} />}
      {opened && <ServiceVariables key={`variables-${opened.id}`} account={opened} />}
      {opened && <GitSettings key={`git-${opened.id}`} account={opened} />}
    </>
  );
}

interface Opener {
  open(id: string | undefined): void;
}

function AccountRow({ account, isOpen, open }: Opener & { account: ServiceAccount; isOpen: boolean }) {
  const { id, name, approvers, disabled } = account;
  const [verb, consequence] = disabled ? ENABLE : DISABLE;
  const toggle = () => unwrap(api.PATCH("/api/users/{id}", { ...byId(id), body: { disabled: !disabled } }));
  return (
    <Row
      title={
        <>
          {name} {disabled && <span className="tag">disabled</span>}
          {!disabled && approvers.length === 0 && <span className="tag tag-warning">no approver</span>}
        </>
      }
      detail={
        approvers.length > 0 ? `Approved by ${approvers.map((it) => it.name).join(", ")}` : "Nobody sees its requests."
      }
    >
      {!disabled && (
        <>
          <Button tone="quiet" aria-expanded={isOpen} onClick={() => open(isOpen ? undefined : id)}>
            Credentials
          </Button>
          <DialogButton
            tone="quiet"
            title={`Who approves for ${name}`}
            content={(close) => <AccountForm {...{ account, close, open }} />}
          >
            Approvers
          </DialogButton>
        </>
      )}
      <ConfirmButton
        tone="quiet"
        title={`${verb} ${name}?`}
        {...{ verb, consequence }}
        run={() => toggle().then(() => reload(LIST))}
      >
        {verb}
      </ConfirmButton>
    </Row>
  );
}

function AccountForm({ account, close, open }: Opener & { account?: ServiceAccount; close(): void }) {
  const save = useChange(LIST, async ({ text, ticked }: Fields) => {
    const body = { approver_ids: ticked("approver") };
    if (account) await unwrap(api.PUT("/api/service-accounts/{id}/approvers", { ...byId(account.id), body }));
    // A new one is of no use before it has a token.
    else open((await create({ ...body, name: text("name").trim() })).id);
  });
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      {!account && (
        <Input label="Name" name="name" placeholder="ci" hint="Lower-case letters, digits and dashes." {...VERBATIM} />
      )}
      <fieldset className="choices">
        <legend>Approvers</legend>
        <p className="hint">They view all its instances, and decide all its requests. Choose at least one.</p>
        <Loaded query={usePeople()}>
          {(people) =>
            people.map(({ id, name, email }) => (
              <Choice
                key={id}
                name="approver"
                value={id}
                label={name}
                hint={email}
                defaultChecked={account?.approvers.some((approver) => approver.id === id)}
              />
            ))
          }
        </Loaded>
      </fieldset>
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          {account ? "Save" : "Create"}
        </Button>
      </DialogActions>
    </Form>
  );
}

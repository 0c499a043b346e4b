import { api, byId } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { NewUser, User, UserChange } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Choice, type Fields, Form, Input } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { ShownOnce } from "../ui/ShownOnce";
import { PagedList } from "../ui/States";

const LIST = "users";

const createUser = idempotent((options: { body: NewUser }) => unwrap(api.POST("/api/users", options)));

type Switch = [verb: string, consequence: string];
const PROMOTE: Switch = ["Make admin", "An admin manages all users and sees the whole audit log."];
const DEMOTE: Switch = ["Remove admin", "They keep their account and their instances."];
const DISABLE: Switch = ["Disable", "Their logins, API tokens and instances end. Their files stay."];
const ENABLE: Switch = ["Enable", "They can sign in again."];

export function Users({ myId }: { myId: string }) {
  const users = usePages(LIST, (page) => api.GET("/api/users", page));
  return (
    <Section title="Users" about="Each has a home of their own. Admins can’t see other people’s instances.">
      <PagedList query={users} label="Users" empty="Nobody yet.">
        {(user) => <UserRow key={user.id} user={user} isMe={user.id === myId} />}
      </PagedList>
      <div className="panel-foot">
        <DialogButton icon="plus" title="Add a user" content={(close) => <UserForm close={close} />}>
          Add a user
        </DialogButton>
      </div>
    </Section>
  );
}

function UserRow({ user, isMe }: { user: User; isMe: boolean }) {
  const change = ([verb, consequence]: Switch, body: UserChange) => (
    <ConfirmButton
      tone="quiet"
      title={`${verb}: ${user.name}`}
      {...{ verb, consequence }}
      run={() => unwrap(api.PATCH("/api/users/{id}", { ...byId(user.id), body })).then(() => reload(LIST))}
    >
      {verb}
    </ConfirmButton>
  );
  const title = (
    <>
      {user.name}
      {isMe && <span className="tag">you</span>}
      {user.admin && <span className="tag">admin</span>}
      {user.disabled && <span className="tag tag-warning">disabled</span>}
    </>
  );
  return (
    <Row title={title} detail={user.email}>
      {!isMe && (
        <>
          {change(user.admin ? DEMOTE : PROMOTE, { admin: !user.admin })}
          {change(user.disabled ? ENABLE : DISABLE, { disabled: !user.disabled })}
        </>
      )}
    </Row>
  );
}

function UserForm({ close }: { close(): void }) {
  const create = useChange(LIST, ({ text, ticked }: Fields) =>
    createUser({
      name: text("name"),
      email: text("email"),
      password: text("password") || undefined,
      admin: ticked("admin").length > 0,
    }),
  );
  if (create.data?.invite_url) {
    const hint = `Send it to ${create.data.name}. It works once, for seven days, and is not shown again.`;
    return <ShownOnce label="Invite link" hint={hint} secret={create.data.invite_url} close={close} />;
  }
  return (
    <Form onSubmit={(fields) => create.mutate(fields, { onSuccess: ({ invite_url }) => invite_url || close() })}>
      <Input label="Name" name="name" autoComplete="off" />
      <Input label="Email" name="email" type="email" autoComplete="off" />
      <Input
        label="Password"
        name="password"
        type="password"
        autoComplete="new-password"
        optional
        hint="Leave it empty to get an invite link, where they choose their own."
      />
      <Choice name="admin" label="Admin" hint={PROMOTE[1]} />
      <DialogActions error={create.error} close={close}>
        <Button type="submit" tone="primary" busy={create.isPending}>
          Add user
        </Button>
      </DialogActions>
    </Form>
  );
}

import { api } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { NewUser, User } from "../api/types";
import { useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { Choice, type Fields, Form, Input } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { ShownOnce } from "../ui/ShownOnce";
import { PagedList } from "../ui/States";
import { hasJoined, PROMOTE, USERS, UserActions } from "./UserActions";

const createUser = idempotent((options: { body: NewUser }) => unwrap(api.POST("/api/users", options)));

export function Users({ myId }: { myId: string }) {
  const users = usePages(USERS, (page) => api.GET("/api/users", page));
  return (
    <Section
      title="Users"
      about="Each has a home of their own. Offboarding ends all of their access at once, and keeps their files."
    >
      <PagedList query={users} label="Users" empty="Nobody yet.">
        {/* A service account is listed here only once it is off, for its files. */}
        {(user) => (!user.service || user.disabled) && <UserRow key={user.id} user={user} isMe={user.id === myId} />}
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
  const title = (
    <>
      {user.name}
      {isMe && <span className="tag">you</span>}
      {user.admin && <span className="tag">admin</span>}
      {user.service && <span className="tag">service account</span>}
      {user.has_sso && <span className="tag">SSO</span>}
      {!user.disabled && !hasJoined(user) && <span className="tag">invited</span>}
      {user.disabled && <span className="tag tag-warning">offboarded</span>}
      {user.files_deleted && <span className="tag">files deleted</span>}
    </>
  );
  return (
    <Row title={title} detail={user.email}>
      {!isMe && <UserActions user={user} />}
    </Row>
  );
}

function UserForm({ close }: { close(): void }) {
  const create = useChange(USERS, ({ text, ticked }: Fields) =>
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

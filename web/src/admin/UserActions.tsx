import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { User, UserChange } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { formatDateTime } from "../lib/format";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Form, Input, VERBATIM } from "../ui/Form";
import { ShownOnce } from "../ui/ShownOnce";

export const USERS = "users";

type Switch = [verb: string, consequence: string];
export const PROMOTE: Switch = ["Make admin", "An admin manages all users and sees the whole audit log."];
const DEMOTE: Switch = ["Remove admin", "They keep their account and their instances."];
const OFFBOARD: Switch = [
  "Offboard",
  "Their logins, API tokens, shares, notifications, webhooks and agents end now. Their files stay until you delete them.",
];
const RESTORE: Switch = ["Restore", "They can sign in again. Their tokens, shares and webhooks do not come back."];

export const hasJoined = (user: User) => user.has_password || user.has_sso;

interface DialogProps {
  user: User;
  close(): void;
}

/** What an admin can do to someone else's account. */
export function UserActions({ user }: { user: User }) {
  const change = ([verb, consequence]: Switch, body: UserChange) => (
    <ConfirmButton
      tone="quiet"
      title={`${verb}: ${user.name}`}
      {...{ verb, consequence }}
      run={() => unwrap(api.PATCH("/api/users/{id}", { ...byId(user.id), body })).then(() => reload(USERS))}
    >
      {verb}
    </ConfirmButton>
  );
  const dialog = (verb: string, Content: typeof ResetLink) => (
    <DialogButton tone="quiet" title={`${verb}: ${user.name}`} content={(close) => <Content {...{ user, close }} />}>
      {verb}
    </DialogButton>
  );
  // The same place holds Offboard and Restore, so that the focus has a button to return to.
  return (
    <>
      {!user.disabled && dialog(hasJoined(user) ? "Reset password" : "New invite", ResetLink)}
      {!user.disabled && change(user.admin ? DEMOTE : PROMOTE, { admin: !user.admin })}
      {user.disabled && !user.files_deleted && dialog("Delete files", DeleteFiles)}
      {change(user.disabled ? RESTORE : OFFBOARD, { disabled: !user.disabled })}
    </>
  );
}

function ResetLink({ user, close }: DialogProps) {
  const issue = useMutation({ mutationFn: () => unwrap(api.POST("/api/users/{id}/reset", byId(user.id))), gcTime: 0 });
  if (issue.data) {
    const hint = `Send it to ${user.name}. It works once, until ${formatDateTime(issue.data.expires_at)}.`;
    return (
      <ShownOnce label={hasJoined(user) ? "Reset link" : "Invite link"} {...{ hint, close }} secret={issue.data.url} />
    );
  }
  return (
    <div className="form">
      <p className="muted">
        Whoever opens the link chooses a password for {user.email}. Any earlier link stops working.
        {user.has_password && " The old password and its logins work until the link is used."}
        {hasJoined(user) && " Using it revokes their API tokens."}
        {user.has_sso &&
          " It also disconnects single sign-on, and the password works even if your provider shuts them out."}
      </p>
      <DialogActions error={issue.error} close={close}>
        <Button tone="primary" busy={issue.isPending} onClick={() => issue.mutate()}>
          Make link
        </Button>
      </DialogActions>
    </div>
  );
}

function DeleteFiles({ user, close }: DialogProps) {
  const [typed, setTyped] = useState("");
  const remove = useChange(USERS, () => unwrap(api.DELETE("/api/users/{id}/files", byId(user.id))));
  return (
    <Form onSubmit={() => remove.mutate(undefined, { onSuccess: close })}>
      <p className="muted">
        Their home, with repositories, unpushed work, agent logins and transcripts, goes for good. So do their variables
        and git tokens. The audit log and usage stay.
      </p>
      <Input
        label="Their email"
        hint={`Type ${user.email} to confirm.`}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        {...VERBATIM}
      />
      <DialogActions error={remove.error} close={close}>
        <Button type="submit" tone="danger" disabled={typed.trim() !== user.email} busy={remove.isPending}>
          Delete files
        </Button>
      </DialogActions>
    </Form>
  );
}

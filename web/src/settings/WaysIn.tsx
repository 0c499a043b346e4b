import { NewPassword } from "../account/pages";
import { useDeparture, useProvider } from "../account/sso";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { User } from "../api/types";
import { useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton, DialogDone } from "../ui/Dialog";
import { type Fields, Form, Input } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Row } from "../ui/Page";
import { LOGINS } from "./logins";

/** The rows for each way that a person signs in. */
export function WaysIn({ me }: { me: User }) {
  const provider = useProvider();
  const connect = useDeparture("/api/me/sso", "next=/settings/account");
  const connection = me.has_sso ? `Connected to ${provider}.` : `Connect it to sign in through ${provider}.`;
  return (
    <>
      <Row
        title="Password"
        detail={me.has_password ? "Changing it signs out your other devices." : "None. An admin can give you one."}
      >
        {me.has_password && (
          <DialogButton
            aria-label="Change password"
            title="Change your password"
            content={(close) => <PasswordForm {...{ me, close }} />}
          >
            Change
          </DialogButton>
        )}
      </Row>
      {provider && (
        <Row title="Single sign-on" detail={connect.error ? <ErrorNotice error={connect.error} /> : connection}>
          <Button busy={connect.isPending} onClick={() => connect.mutate()}>
            {me.has_sso ? "Connect again" : "Connect"}
          </Button>
        </Row>
      )}
    </>
  );
}

function PasswordForm({ me, close }: { me: User; close(): void }) {
  const change = useChange(LOGINS, ({ text }: Fields) =>
    unwrap(api.PUT("/api/me/password", { body: { current_password: text("current"), password: text("password") } })),
  );
  if (change.isSuccess) {
    return (
      <DialogDone close={close}>Changed. Your other devices are signed out, and your API tokens still work.</DialogDone>
    );
  }
  return (
    <Form onSubmit={change.mutate}>
      {/* Tells a password manager which entry to update. */}
      <input hidden readOnly autoComplete="username" value={me.email} />
      <Input label="Current password" name="current" type="password" autoComplete="current-password" />
      <NewPassword label="New password" />
      <DialogActions error={change.error} close={close}>
        <Button type="submit" tone="primary" busy={change.isPending}>
          Change password
        </Button>
      </DialogActions>
    </Form>
  );
}

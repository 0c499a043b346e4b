import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Login } from "../api/types";
import { reload } from "../api/useChange";
import { usePages } from "../api/usePages";
import { formatDate } from "../lib/format";
import { Ago } from "../ui/Ago";
import { ConfirmButton, DialogButton } from "../ui/Dialog";
import { Row, Section } from "../ui/Page";
import { PagedList } from "../ui/States";
import { deviceName, LOGINS } from "./logins";
import { Pairing } from "./Pairing";

const BEGINNINGS: Record<Login["method"], string> = {
  password: "Signed in with a password",
  link: "Signed in with a link",
  sso: "Signed in with single sign-on",
  pairing: "Paired",
};

export function Devices() {
  const logins = usePages(LOGINS, (page) => api.GET("/api/me/logins", page));
  return (
    <Section title="Devices" about="Where you are signed in. Signing one out also ends its notifications.">
      <PagedList query={logins} label="Devices" empty="None.">
        {(login) => <DeviceRow key={login.id} login={login} />}
      </PagedList>
      <div className="panel-foot cluster">
        <DialogButton icon="plus" title="Pair a phone" content={(close) => <Pairing close={close} />}>
          Pair a phone
        </DialogButton>
        {logins.data?.some((login) => !login.current) && (
          <ConfirmButton
            tone="quiet"
            title="Sign out all other devices?"
            consequence="Only this one stays signed in. Instances and API tokens go on."
            verb="Sign them out"
            run={() => unwrap(api.DELETE("/api/me/logins")).then(() => reload(LOGINS))}
          >
            Sign out all others
          </ConfirmButton>
        )}
      </div>
    </Section>
  );
}

function DeviceRow({ login }: { login: Login }) {
  const name = deviceName(login.user_agent);
  const title = (
    <>
      <span title={login.user_agent ?? undefined}>{name}</span>
      {login.current && <span className="tag">this device</span>}
    </>
  );
  const detail = (
    <>
      {BEGINNINGS[login.method]} on {formatDate(login.created_at)} · Seen <Ago time={login.last_seen_at} />
      {login.address && ` at ${login.address}`}
    </>
  );
  return (
    <Row {...{ title, detail }}>
      {!login.current && (
        <ConfirmButton
          tone="quiet"
          title={`Sign out ${name}?`}
          consequence="Its open pages and terminals close at once. Your instances go on."
          verb="Sign out"
          run={() => unwrap(api.DELETE("/api/me/logins/{id}", byId(login.id))).then(() => reload(LOGINS))}
        >
          Sign out
        </ConfirmButton>
      )}
    </Row>
  );
}

import { useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { GitProfile, ServiceAccount } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { copyText } from "../lib/clipboard";
import { useFlash } from "../lib/useFlash";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";

const PROFILE = "git-profile";

/** The profile is a service account's, or else the user's own. */
interface Holder {
  account?: ServiceAccount;
}

const routeOf = (account?: ServiceAccount) => (account ? "/api/service-accounts/{id}/git" : "/api/me/git");

export function GitSettings({ account }: Holder) {
  const [route, path] = [routeOf(account), { id: account?.id ?? "" }] as const;
  const profile = useQuery({ queryKey: [PROFILE, path], queryFn: () => unwrap(api.GET(route, { params: { path } })) });
  const removeToken = (origin: string) =>
    unwrap(api.DELETE(`${route}/tokens`, { params: { path, query: { origin } } })).then(() => reload(PROFILE));
  return (
    <Section
      title={account ? `Git access of ${account.name}` : "Git"}
      about="To reach private repositories, add the key to your git host, or store a token."
    >
      <Loaded query={profile}>
        {({ identity, ssh_public_key, tokens }) => (
          <ul className="rows" aria-label="Git">
            <Row title="Commits by" detail={`${identity.name} <${identity.email}>`}>
              {!account && (
                <DialogButton
                  tone="quiet"
                  title="Your name on commits"
                  content={(close) => <IdentityForm {...{ identity, close }} />}
                >
                  Change
                </DialogButton>
              )}
            </Row>
            <SshKey text={ssh_public_key} />
            {tokens.map(({ origin, username }) => (
              <Row
                key={origin}
                title={<span className="mono breakable">{origin}</span>}
                detail={`Token for ${username}`}
              >
                <ConfirmButton
                  tone="quiet"
                  title={`Remove the token for ${origin}?`}
                  consequence="Clone, fetch and push go without it. It stays valid at the host."
                  verb="Remove"
                  run={() => removeToken(origin)}
                >
                  Remove
                </ConfirmButton>
              </Row>
            ))}
          </ul>
        )}
      </Loaded>
      <div className="panel-foot">
        <DialogButton icon="plus" title="Store a git token" content={(close) => <TokenForm {...{ close, account }} />}>
          Store a git token
        </DialogButton>
      </div>
    </Section>
  );
}

function SshKey({ text }: { text: string | null }) {
  const [outcome, flash] = useFlash();
  if (text === null) return <Row title="SSH key" detail="None: ask the admin to install OpenSSH’s client." />;
  const copy = async () => flash((await copyText(text)) ? "Copied" : "Select it and copy by hand");
  return (
    <Row title="SSH key" detail={<span className="mono breakable">{text}</span>}>
      <Button tone="quiet" icon="copy" aria-live="polite" onClick={copy}>
        {outcome ?? "Copy key"}
      </Button>
    </Row>
  );
}

function IdentityForm({ identity, close }: { identity: GitProfile["identity"]; close(): void }) {
  const save = useChange(PROFILE, ({ text }: Fields) =>
    unwrap(api.PUT("/api/me/git/identity", { body: { name: text("name"), email: text("email") } })),
  );
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input label="Name" name="name" defaultValue={identity.name} />
      <Input
        label="Email"
        name="email"
        type="email"
        defaultValue={identity.email}
        hint="Your agents commit under it too."
      />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

function TokenForm({ close, account }: Holder & { close(): void }) {
  const save = useChange(PROFILE, ({ text }: Fields) => {
    const body = { origin: text("origin"), username: text("username").trim() || undefined, token: text("token") };
    return unwrap(api.PUT(`${routeOf(account)}/tokens`, { ...byId(account?.id ?? ""), body }));
  });
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input label="Host" name="origin" className="input mono" placeholder="github.com" {...VERBATIM} />
      <Input
        label="Token"
        name="token"
        type="password"
        hint="Encrypted, sent to this host only, and never given to an instance."
        {...VERBATIM}
      />
      <Input label="User name" name="username" optional hint="Only if the host checks it." {...VERBATIM} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useLocationProperty } from "wouter/use-browser-location";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { type Fields, Input } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Entrance, EntranceForm } from "./Entrance";
import { SsoButton } from "./SsoButton";

/** The server's own minimum, checked here to save a round trip. */
const SHORTEST_PASSWORD = 10;

const useLinkSecret = () => useLocationProperty(() => location.hash.slice(1));

/** Undefined while it is not known. The forms work without it. */
function useSetupRequired(): boolean | undefined {
  return useQuery({ queryKey: ["setup"], queryFn: () => unwrap(api.GET("/api/setup")) }).data?.required;
}

export function NewPassword({ label = "Password" }) {
  return (
    <Input
      label={label}
      name="password"
      type="password"
      autoComplete="new-password"
      minLength={SHORTEST_PASSWORD}
      hint={`${SHORTEST_PASSWORD} characters or more.`}
    />
  );
}

function UseTheSetupLink() {
  return (
    <Notice tone="info">
      This server has no account yet. Open the whole set-up link that <code>agentwire serve</code> printed when it
      started.
    </Notice>
  );
}

export function SignInPage() {
  const setupRequired = useSetupRequired();
  const signIn = ({ text }: Fields) =>
    unwrap(api.POST("/api/auth/login", { body: { email: text("email"), password: text("password") } }));
  return (
    <Entrance title="Sign in" lead="Your agents are where you left them.">
      {setupRequired && <UseTheSetupLink />}
      <EntranceForm action="Sign in" submit={signIn}>
        <Input label="Email" name="email" type="email" autoComplete="username" autoFocus />
        <Input label="Password" name="password" type="password" autoComplete="current-password" />
      </EntranceForm>
      <SsoButton />
    </Entrance>
  );
}

export function SetupPage() {
  const secret = useLinkSecret();
  const setupRequired = useSetupRequired();
  const create = ({ text }: Fields) =>
    unwrap(
      api.POST("/api/setup", {
        body: { secret, name: text("name"), email: text("email"), password: text("password") },
      }),
    );
  return (
    <Entrance title="Create the first admin" lead="This account runs agents and invites the rest of your team.">
      {setupRequired === false ? (
        <Notice tone="info">
          This server is already set up. <Link href="/sign-in">Sign in</Link> instead.
        </Notice>
      ) : secret ? (
        <EntranceForm action="Create admin" submit={create}>
          <Input label="Name" name="name" autoComplete="name" autoFocus />
          <Input label="Email" name="email" type="email" autoComplete="username" />
          <NewPassword />
        </EntranceForm>
      ) : (
        <UseTheSetupLink />
      )}
    </Entrance>
  );
}

function CutShort() {
  return <Notice tone="warning">This link is cut short. Open all of it, with the part after the #.</Notice>;
}

function ChoosePassword({ action }: { action: string }) {
  const secret = useLinkSecret();
  const choose = ({ text }: Fields) =>
    unwrap(api.POST("/api/auth/invite", { body: { secret, password: text("password") } }));
  if (!secret) return <CutShort />;
  return (
    <EntranceForm action={action} submit={choose}>
      <NewPassword />
    </EntranceForm>
  );
}

export function InvitePage() {
  return (
    <Entrance title="Join your team" lead="Choose a password. You will sign in with it and your email.">
      <ChoosePassword action="Join" />
      <SsoButton />
    </Entrance>
  );
}

export function ResetPage() {
  return (
    <Entrance title="Choose a new password" lead="Your other devices will be signed out. Your agents go on.">
      <ChoosePassword action="Set password" />
    </Entrance>
  );
}

/** It waits for a press, since a link's preview would otherwise use the secret up. */
export function PairPage() {
  const secret = useLinkSecret();
  const pair = () => unwrap(api.POST("/api/auth/pair", { body: { secret } }));
  return (
    <Entrance title="Pair this device" lead="Go on only if you scanned this code from your own account.">
      {secret ? (
        <EntranceForm action="Sign in on this device" submit={pair} next="/settings/notifications" />
      ) : (
        <CutShort />
      )}
    </Entrance>
  );
}

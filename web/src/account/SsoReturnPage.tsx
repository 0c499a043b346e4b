import { useEffect, useState } from "react";
import { Link } from "wouter";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { ErrorNotice } from "../ui/Notice";
import { Loading } from "../ui/States";
import { destination, signInPath } from "./destination";
import { Entrance, useEntry } from "./Entrance";
import { searchAtDeparture } from "./sso";

/** Anyone can write a link to this page, so only a word of the protocol's is shown, never the description. */
function providersRefusal(error: string | null): Error {
  if (error === "access_denied") return new Error("The sign-in was cancelled, or your provider refused it.");
  const word = /^[a-z_]{1,40}$/.test(error ?? "") ? ` It said \`${error}\`.` : "";
  return new Error(`Your provider did not sign you in.${word}`);
}

async function finish(answer: URLSearchParams) {
  const [code, state] = [answer.get("code"), answer.get("state")];
  if (!code || !state) throw providersRefusal(answer.get("error"));
  return unwrap(api.POST("/api/auth/sso/finish", { body: { code, state } }));
}

/** Where the provider sends the browser back to. */
export function SsoReturnPage() {
  const [next] = useState(() => destination(searchAtDeparture()));
  const [answer] = useState(() => [new URLSearchParams(location.search)]);
  const { mutate, error } = useEntry(finish, next);
  useEffect(() => {
    // A code works once, and an effect may run twice.
    const unused = answer.pop();
    history.replaceState(null, "", location.pathname);
    if (unused) mutate(unused);
  }, [answer, mutate]);

  return error ? (
    <Entrance title="Not signed in" lead="Single sign-on did not let you in.">
      <ErrorNotice error={error} />
      <Link href={signInPath(next)} className="button button-plain button-large">
        Back to sign-in
      </Link>
    </Entrance>
  ) : (
    <Entrance title="Signing in" lead="Checking with your provider.">
      <Loading />
    </Entrance>
  );
}

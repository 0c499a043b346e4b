import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import Provider, { type ClientMetadata } from "oidc-provider";
import { cookiesOf } from "./checks.ts";
import type { Answer, Client, Schemas } from "./client.ts";

/** Another site than the server's 127.0.0.1, so that a browser treats the way back as it would a real provider's. */
const HOST = "127.0.0.2";
const CLIENT = { id: "agentwire", secret: "a secret: with +, % and spaces" };
const SCOPE = "openid email profile";
const LIFE_SECONDS = 600;
const FORM = `<!doctype html><html lang="en"><title>Provider</title><link rel="icon" href="data:,">
<main><form method="post"><label>Subject <input name="subject"></label><button>Sign in</button>
<button name="cancel" value="yes">Cancel</button></form></main>`;

export interface Claims {
  email?: string;
  email_verified?: boolean;
  name?: string;
  groups?: string[];
}

/** The real `oidc-provider`. Only its page for choosing who signs in is ours. */
export class IdentityProvider {
  /** By subject. A change applies from the next sign-in. */
  readonly people: Record<string, Claims> = {};
  readonly #http = createServer();

  static async start(): Promise<IdentityProvider> {
    const provider = new IdentityProvider();
    await once(provider.#http.listen(0, HOST), "listening");
    return provider;
  }

  get issuer(): string {
    return `http://${HOST}:${(this.#http.address() as AddressInfo).port}`;
  }

  /** The config.yaml of a server that uses it. */
  config(settings: object = {}): string {
    const oidc = { issuer: this.issuer, client_id: CLIENT.id, client_secret: CLIENT.secret, ...settings };
    return JSON.stringify({ auth: { oidc } });
  }

  /** Begins to answer for this server, with a new signing key. Claims come from userinfo unless `inToken`. */
  serve(serverUrl: string, { inToken = false, publicClient = false } = {}): void {
    const proof: Partial<ClientMetadata> = publicClient
      ? { token_endpoint_auth_method: "none" }
      : { client_secret: CLIENT.secret };
    const provider = new Provider(this.issuer, {
      clients: [{ client_id: CLIENT.id, redirect_uris: [`${serverUrl}/sign-in/sso`], ...proof }],
      jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
      pkce: { required: () => true },
      claims: { email: ["email", "email_verified"], profile: ["name", "groups"] },
      conformIdTokenClaims: !inToken,
      features: { devInteractions: { enabled: false }, userinfo: { enabled: !inToken } },
      ttl: Object.fromEntries(
        ["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((it) => [it, LIFE_SECONDS]),
      ),
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...this.people[sub] }) }),
    });
    const protocol = provider.callback();
    this.#http.removeAllListeners("request").on("request", (request, response) => {
      return request.url?.startsWith("/interaction/")
        ? interact(provider, request, response)
        : protocol(request, response);
    });
  }

  /** Does what a browser would from the provider's page on, and gives what it is sent back with. */
  async authorize(url: string, subject: string): Promise<Schemas["SsoReturn"]> {
    const cookies: string[] = [];
    while (url.startsWith(this.issuer)) {
      const form = url.includes("/interaction/") && { method: "POST", body: new URLSearchParams({ subject }) };
      const answer = await fetch(url, { redirect: "manual", headers: { cookie: cookies.join("; ") }, ...form });
      cookies.unshift(...answer.headers.getSetCookie().map((line) => line.replace(/;.*/, "")));
      const next = answer.headers.get("location");
      if (!next) throw new Error(`The provider answered ${answer.status}: ${await answer.text()}`);
      url = new URL(next, url).href;
    }
    const { code = "", state = "" } = Object.fromEntries(new URL(url).searchParams);
    return { code, state };
  }

  /** A whole sign-in, or with `/api/me/sso` a connection. Gives the server's last answer. */
  async signIn(client: Client, subject: string, start = "/api/auth/sso"): Promise<Answer<Schemas["SignedIn"]>> {
    const begun = await client.send<Schemas["SsoRedirect"]>("POST", start);
    if (begun.status !== 200) throw new Error(`The sign-in did not begin: ${begun.text}`);
    const json = await this.authorize(begun.json.url, subject);
    return client.send("POST", "/api/auth/sso/finish", { json, headers: cookiesOf(begun) });
  }

  stop(): void {
    this.#http.close().closeAllConnections();
  }
}

async function interact(provider: Provider, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method === "GET") return void response.setHeader("content-type", "text/html").end(FORM);
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) return provider.interactionFinished(request, response, { error: "access_denied" });
  const accountId = form.get("subject") ?? "";
  const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
  grant.addOIDCScope(SCOPE);
  return provider.interactionFinished(request, response, {
    login: { accountId },
    consent: { grantId: await grant.save() },
  });
}

import { IdentityProvider } from "../harness/identity-provider.ts";
import {
  ADMIN,
  test as base,
  byId,
  cookiesOf,
  expect,
  expectProblem,
  ok,
  type Server,
  secretOf,
  times,
} from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";

const test = base.extend<{ provider: IdentityProvider }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  provider: async ({}, use) => {
    const provider = await IdentityProvider.start();
    await use(provider);
    provider.stop();
  },
});

const verified = (email: string, groups: string[] = []) => ({ email, email_verified: true, groups });
const emailsAt = async (server: Server) =>
  (await ok((await server.admin()).api.GET("/api/users"))).items.map(({ email }) => email);

test("single sign-on admits by domain or group, and knows people by their subject", async ({
  startServer,
  provider,
}) => {
  const lists = { allowed_domains: ["Example.com"], allowed_groups: ["contractors"], admin_group: "ops" };
  const server = await startServer({ config: provider.config({ ...lists, login_hours: 2 }) });
  provider.serve(server.url);
  const { people } = provider;
  const signIn = (subject: string) => provider.signIn(server.client(), subject);

  await test.step("the first sign-in makes one account, however many race", async () => {
    people.dev = { ...verified("Dev@example.com"), name: "Dev" };
    const users = (await times(3, () => signIn("dev"))).map(({ json }) => json.user);
    expect(users[0]).toMatchObject({ email: "dev@example.com", name: "Dev", admin: false, has_password: false });
    expect(users).toEqual(Array(3).fill(users[0]));

    people.dev = verified("renamed@example.com");
    expect((await signIn("dev")).json.user.id).toBe(users[0]?.id);
  });

  await test.step("outsiders and unverified addresses stay out", async () => {
    people.outsider = verified("someone@example.org");
    expectProblem(await signIn("outsider"), 403, /no domain or group/);
    people.claimant = { email: "claimed@example.com", email_verified: false };
    expectProblem(await signIn("claimant"), 403, /not verified/);

    people.outsider.groups = ["contractors"];
    expect((await signIn("outsider")).status).toBe(200);
    people.outsider.groups = [];
    expectProblem(await signIn("outsider"), 403, /no domain or group/);
  });

  await test.step("an email leads to an account only if it is verified and the account is free", async () => {
    people.claimant = { email: ADMIN.email, email_verified: false, groups: ["contractors"] };
    expectProblem(await signIn("claimant"), 403, /not verified that it is yours/);
    people.heir = verified("dev@example.com");
    expectProblem(await signIn("heir"), 403, /another identity/);
    expect(await emailsAt(server)).toEqual([ADMIN.email, "dev@example.com", "someone@example.org"]);
    const { text } = await (await server.admin()).send("GET", "/api/audit?action=login.failed");
    expect(text).toContain("another identity");
  });

  await test.step("a password's owner can connect an identity whose email is no proof", async () => {
    const user = await server.createUser();
    people.unverified = { email: user.email, groups: ["contractors"] };
    expectProblem(await provider.signIn(user, "dev", "/api/me/sso"), 403, /another account/);
    expect((await provider.signIn(user, "unverified", "/api/me/sso")).json.user.id).toBe(user.id);
    expect((await signIn("unverified")).json.user).toMatchObject({ id: user.id, has_password: true, has_sso: true });
  });

  await test.step("the provider stays in charge: no password of one's own, and no login beyond its hours", async () => {
    const login = await signIn("dev");
    const dev = server.client(login.json.access_token);
    const json = { current_password: "", password: "a way around the provider" };
    expectProblem(await dev.send("PUT", "/api/me/password", { json }), 409, /provider/);

    const secret = secretOf((await ok(dev.api.POST("/api/me/pairing"))).url);
    const phone = await server.client().send("POST", "/api/auth/pair", { json: { secret } });
    for (const answer of [login, phone]) {
      expect((await server.client().send("POST", "/api/auth/refresh", { headers: cookiesOf(answer) })).status).toBe(
        200,
      );
    }
    const hoursLeft = "round(extract(epoch FROM expires_at - now()) / 3600)";
    expect(sql(server, `SELECT DISTINCT ${hoursLeft} FROM logins WHERE user_id = '${login.json.user.id}'`)).toBe("2");
  });

  await test.step("the admin group gives and takes, but leaves the last admin", async () => {
    const isAdmin = async (groups: string[]) => {
      people.dev = verified("dev@example.com", groups);
      return (await signIn("dev")).json.user.admin;
    };
    expect([await isAdmin(["ops"]), await isAdmin([]), await isAdmin(["ops"])]).toEqual([true, false, true]);
    expect(sql(server, "SELECT count(*) FROM approvers")).toBe("2");

    const first = await server.admin();
    await ok(first.api.PATCH("/api/users/{id}", { ...byId(first.id), body: { admin: false } }));
    expect(await isAdmin([])).toBe(true);
    const { user, access_token } = (await signIn("dev")).json;
    const last = server.client(access_token);
    expectProblem(await last.send("PATCH", `/api/users/${user.id}`, { json: { disabled: true } }), 409, /last admin/);

    const leaver = (await signIn("unverified")).json.user;
    await ok(last.api.PATCH("/api/users/{id}", { ...byId(leaver.id), body: { disabled: true } }));
    expectProblem(await signIn("unverified"), 403, /closed/);
  });
});

test("without lists only invited people sign in, each in the browser that began", async ({ startServer, provider }) => {
  const server = await startServer({ config: provider.config({ client_secret: null }) });
  provider.serve(server.url, { inToken: true, publicClient: true });
  provider.people.dev = verified("dev@example.com");
  expectProblem(await provider.signIn(server.client(), "dev"), 403, /no account/);

  const body = { email: "dev@example.com", name: "Dev" };
  const invited = await ok((await server.admin()).api.POST("/api/users", { body }));
  const begin = async () => {
    const begun = await server.client().send("POST", "/api/auth/sso");
    return { json: await provider.authorize(`${begun.json.url}`, "dev"), headers: cookiesOf(begun) };
  };
  const finish = (sending: object) => server.client().send("POST", "/api/auth/sso/finish", sending);
  const [mine, theirs] = [await begin(), await begin()];
  expectProblem(await finish({ json: mine.json }), 403, /another browser/);
  expectProblem(await finish({ ...mine, json: theirs.json }), 403, /another browser/);
  // This client has no secret, so it is PKCE that refuses a stolen code.
  expectProblem(await finish({ ...mine, json: { ...mine.json, code: theirs.json.code } }), 502, /invalid_grant/);

  // The browser holds all there is of a sign-in under way.
  await server.kill();
  await server.start();
  expect((await finish(mine)).json.user).toMatchObject({ id: invited.id, has_sso: true });
  expectProblem(await finish(mine), 502, /invalid_grant/);
  const json = { secret: secretOf(invited.invite_url), password: "from the spent invite" };
  expectProblem(await server.client().send("POST", "/api/auth/invite", { json }), 403, /link/);

  provider.serve(server.url, { publicClient: true });
  expect((await provider.signIn(server.client(), "dev")).status, "with the provider's new key").toBe(200);
  const { url } = await ok((await server.admin()).api.POST("/api/users/{id}/reset", byId(invited.id)));
  const reset = await server.client().send("POST", "/api/auth/invite", { json: { ...json, secret: secretOf(url) } });
  expect(reset.json.user, "a reset also ends an intruder's connection").toMatchObject({ has_sso: false });

  provider.stop();
  expectProblem(await server.client().send("POST", "/api/auth/sso"), 502, /provider did not describe itself/);
  await server.admin();
  expect(server.log).not.toContain(mine.json.code);
});

test("@long on a new server the admin group makes the first account", async ({ startServer, provider }) => {
  const config = provider.config({ allowed_domains: ["example.com"], admin_group: "ops" });
  const server = await startServer({ config, admin: false });
  provider.serve(server.url);
  Object.assign(provider.people, { dev: verified("dev@example.com"), lead: verified("lead@example.org", ["ops"]) });
  expectProblem(await provider.signIn(server.client(), "dev"), 403, /no admin yet/);
  expect((await provider.signIn(server.client(), "lead")).json.user.admin).toBe(true);
  expect((await provider.signIn(server.client(), "dev")).json.user.admin).toBe(false);

  await server.kill();
  server.env.AGENTWIRE_AUTH__OIDC__ISSUER = `${provider.issuer}/`;
  await server.start();
  expectProblem(await server.client().send("POST", "/api/auth/sso"), 502, /calls itself.*auth.oidc.issuer/);
});

test("an admin whose provider is gone from the settings is no approver", async ({ startServer, provider }) => {
  const server = await startServer({ config: provider.config({ admin_group: "ops" }) });
  provider.serve(server.url);
  provider.people.lead = verified("lead@example.org", ["ops"]);
  await provider.signIn(server.client(), "lead");
  const admin = await server.admin();
  const rule = { effect: "ask", matcher: { kind: "command", command: "make deploy" }, other_approver: true } as const;
  await ok(admin.api.POST("/api/rules", { body: { name: "deploys", team: true, rule } }));
  const { id } = await admin.ask({ operation: "Bash", details: { command: "make deploy" } });
  const isStranded = async () => (await ok(admin.api.GET("/api/permissions/{id}", byId(id)))).nobody_can_approve;
  expect(await isStranded()).toBe(false);

  await server.kill();
  server.env.AGENTWIRE_AUTH__OIDC__ISSUER = "https://id.example.com";
  await server.start();
  expect(await isStranded()).toBe(true);
});

test("settings that cannot work, or would be unsafe, stop the start", async ({ createServer }) => {
  const oidc = { issuer: "https://id.example.com", client_id: "agentwire" };
  const domains = ["agents.example.com"];
  for (const [config, cause] of [
    [{ auth: { oidc: { issuer: oidc.issuer } } }, /client_id/],
    [{ auth: { oidc: { ...oidc, issuer: "http://id.example.com" } } }, /auth.oidc.issuer/],
    [{ auth: { oidc: { ...oidc, allowed_domains: ["*.example.com"] } } }, /allowed_domains/],
    [{ auth: { oidc: { ...oidc, login_hours: 0 } } }, /login_hours/],
    [{ sandbox: { blocked_networks: ["fd00::/8"] } }, /blocked_networks.*IPv6/],
    [{ tls: { acme: { email: ADMIN.email } } }, /tls.acme.domains or server.public_url/],
    [{ tls: { acme: { domains: ["192.0.2.1"] } } }, /tls.acme.domains/],
    [{ tls: { acme: { domains } }, server: { public_url: "https://example.org" } }, /must include example.org/],
    [{ tls: { acme: { domains, directory: "http://127.0.0.1/dir" } } }, /tls.acme.directory/],
    [{ tls: { acme: { domains }, cert_file: "a", key_file: "b" } }, /not both/],
  ] as const) {
    expect((await createServer({ config: JSON.stringify(config) }).failToStart()).stderr).toMatch(cause);
  }
});

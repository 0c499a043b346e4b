import {
  ADMIN,
  byId,
  type Client,
  cookiesOf,
  expect,
  expectProblem,
  ok,
  type Server,
  test,
  times,
  until,
} from "../harness/index.ts";

const FINISHED = 1000;
const POLICY_VIOLATION = 1008;

const logIn = (server: Server, { email, password }: typeof ADMIN) =>
  server.client().send("POST", "/api/auth/login", { json: { email, password } });

const refresh = (server: Server, headers: { cookie: string }) =>
  server.client().send("POST", "/api/auth/refresh", { headers });

const isRefused = async (client: Client) => (await client.send("GET", "/api/me")).status === 401;

async function expectEndedBy(client: Client, instanceId: string, revoke: () => Promise<unknown>): Promise<void> {
  const sockets = [await client.events(), await client.terminal(instanceId)];
  await revoke();
  expectProblem(await client.send("GET", "/api/me"), 401);
  expect(await Promise.all(sockets.map(({ closed }) => closed))).toEqual([POLICY_VIOLATION, POLICY_VIOLATION]);
}

test("a login's cookies are hidden from scripts and from other sites", async ({ server, user }) => {
  const answer = await logIn(server, user);
  expect(answer.headers["cache-control"]).toContain("no-store");
  expect(answer.headers["set-cookie"]).toHaveLength(2);
  for (const cookie of answer.headers["set-cookie"] ?? []) {
    expect(cookie).toMatch(/^agentwire_(access|refresh)=/);
    expect(cookie).toContain("HttpOnly");
    expect(cookie).toMatch(/SameSite=(Strict|Lax)/);
  }
  expect((await server.client().send("GET", "/api/me", { headers: cookiesOf(answer) })).json.id).toBe(user.id);
});

test("refresh rotates, and reuse of an old cookie ends the login", async ({ server, user }) => {
  const first = cookiesOf(await logIn(server, user));
  const second = cookiesOf(await refresh(server, first));
  const third = cookiesOf(await refresh(server, second));
  expect(new Set([first, second, third].map(({ cookie }) => /refresh=[^;]+/.exec(cookie)?.[0])).size).toBe(3);
  const browser = server.client(undefined, { headers: third });
  const events = await browser.events();

  expectProblem(await refresh(server, first), 401);
  expect(await isRefused(browser)).toBe(true);
  expectProblem(await refresh(server, third), 401);
  expect(await events.closed).toBe(POLICY_VIOLATION);
  expect(await isRefused(user)).toBe(false);
});

test("tabs that refresh at the same moment stay signed in, whichever answer comes last", async ({ server, user }) => {
  for (const last of [0, 1, 2]) {
    const login = cookiesOf(await logIn(server, user));
    const answers = await times(3, () => refresh(server, login));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
    const arrivals = [...answers.slice(last + 1), ...answers.slice(0, last + 1)].map(cookiesOf);
    const kept = arrivals.findLast(({ cookie }) => cookie.includes("agentwire_refresh=")) ?? login;
    expect((await refresh(server, kept)).status).toBe(200);
  }
});

test("logout ends that login and its sockets, and no other", async ({ server, user }) => {
  const { instance, terminal } = await user.shell();
  const cookies = cookiesOf(await logIn(server, user));
  const browser = server.client(undefined, { headers: cookies });

  await expectEndedBy(browser, instance.id, () => ok(browser.api.POST("/api/auth/logout")));
  expectProblem(await refresh(server, cookies), 401);
  terminal.type("echo still $((6 * 7))\r");
  await terminal.waitForText("still 42");
});

test("revoking a token ends it and its sockets", async ({ server, user }) => {
  const { instance } = await user.shell();
  const { id, token } = await user.createToken("read", "instances");
  await expectEndedBy(server.client(token), instance.id, () => ok(user.api.DELETE("/api/tokens/{id}", byId(id))));
  expect((await ok(user.api.GET("/api/tokens"))).items).toEqual([]);
});

test("disabling a user ends their logins, tokens, sockets and instances", async ({ server, user }) => {
  const { instance, terminal } = await user.shell();
  const script = server.client((await user.createToken("read")).token);
  const streams = [await user.events(), await script.events()];
  const admin = await server.admin();
  const setDisabled = (disabled: boolean) =>
    ok(admin.api.PATCH("/api/users/{id}", { ...byId(user.id), body: { disabled } }));

  await setDisabled(true);
  for (const client of [user, script]) expect(await isRefused(client)).toBe(true);
  for (const { closed } of streams) expect(await closed).toBe(POLICY_VIOLATION);
  // The shell is stopped as well, and its exit may reach the socket first.
  expect([FINISHED, POLICY_VIOLATION]).toContain(await terminal.closed);
  expectProblem(await logIn(server, user), 401);

  await setDisabled(false);
  await (await server.signIn(user.email, user.password)).waitForInstance(instance.id, { status: "stopped" });
});

test("an access token expires, and refresh gives another", async ({ startServer }) => {
  const server = await startServer({ env: { AGENTWIRE_AUTH__ACCESS_TOKEN_SECONDS: "3" } });
  const login = await logIn(server, ADMIN);
  expect(login.json.expires_in).toBe(3);
  const client = server.client(`${login.json.access_token}`);
  const events = await client.events();

  // Well short of the minute of leeway that JWT libraries allow by default.
  await until("the token to expire", () => isRefused(client), 30_000);
  const renewed = await refresh(server, cookiesOf(login));
  expect(await isRefused(server.client(`${renewed.json.access_token}`))).toBe(false);
  expect(events.isOpen, "a socket lasts as long as its login").toBe(true);
});

test("an API token expires, and its socket closes", async ({ server, user }) => {
  const expires_at = new Date(Date.now() + 3000).toISOString();
  const { token } = await ok(user.api.POST("/api/tokens", { body: { name: "brief", scopes: ["read"], expires_at } }));
  const client = server.client(token);
  expect(await (await client.events()).closed).toBe(POLICY_VIOLATION);
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(expires_at));
  expect(await isRefused(client)).toBe(true);
});

test("an altered token, or one in the query, is no credential", async ({ server, user, other }) => {
  const [header, claims, signature] = user.token.split(".");
  const unsigned = Buffer.from('{"alg":"none","typ":"JWT"}').toString("base64url");
  const { token } = await user.createToken("read");
  const altered = [
    `${header}.${other.token.split(".")[1]}.${signature}`,
    `${unsigned}.${claims}.`,
    token.slice(0, -1),
    `${token}A`,
  ];
  for (const candidate of altered) expectProblem(await server.client(candidate).send("GET", "/api/me"), 401);
  expectProblem(await server.client().send("GET", `/api/me?access_token=${token}&token=${token}`), 401);
});

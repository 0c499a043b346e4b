import {
  ADMIN,
  byId,
  type Client,
  expect,
  expectProblem,
  ok,
  type Schemas,
  type Server,
  secretOf,
  statusesOf,
  test,
  times,
} from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";

const password = "a new password of some length";
const statusOf = async (client: Client) => (await client.send("GET", "/api/me")).status;
const logIn = (server: Server, email: string, password: string) =>
  server.client().send("POST", "/api/auth/login", { json: { email, password } });
const choose = (server: Server, link: string | null) =>
  server.client().send<Schemas["SignedIn"]>("POST", "/api/auth/invite", { json: { secret: secretOf(link), password } });
const pair = (server: Server, link: string) =>
  server.client().send<Schemas["SignedIn"]>("POST", "/api/auth/pair", { json: { secret: secretOf(link) } });
const resetLink = async (admin: Client, id: string) =>
  (await ok(admin.api.POST("/api/users/{id}/reset", byId(id)))).url;
const pairingLink = async (user: Client) => (await ok(user.api.POST("/api/me/pairing"))).url;
const devices = async (user: Client) => (await ok(user.api.GET("/api/me/logins"))).items;

test("a new password takes the old one, and shuts out other devices and links", async ({ server, user }) => {
  const laptop = await server.signIn(user.email, user.password);
  const [events, script] = [await laptop.events(), server.client((await user.createToken("read")).token)];
  const links = { pairing: await pairingLink(user), reset: await resetLink(await server.admin(), user.id) };
  const change = (json: object) => user.send("PUT", "/api/me/password", { json });

  expectProblem(await change({ current_password: "a guess", password }), 422, /current password/);
  expectProblem(await change({ current_password: user.password, password: "short" }), 422, /characters/);
  expect(await statusOf(laptop)).toBe(200);

  // Whoever knew the old password keeps signing in while it changes.
  const racing = times(4, () => logIn(server, user.email, user.password));
  expect((await change({ current_password: user.password, password })).status).toBe(204);
  await racing;
  await events.closed;
  expect(await devices(user)).toMatchObject([{ current: true }]);
  expect([await statusOf(user), await statusOf(script), await statusOf(laptop)]).toEqual([200, 200, 401]);
  expectProblem(await pair(server, links.pairing), 403, /link/);
  expectProblem(await choose(server, links.reset), 403, /link/);
  expectProblem(await logIn(server, user.email, user.password), 401);
  expect((await server.signIn(user.email, password)).id).toBe(user.id);

  expect(statusesOf(await times(12, () => change({ current_password: "a guess", password })))).toContain(429);
});

test("an admin's reset link works once, and only the latest does", async ({ server, user }) => {
  const admin = await server.admin();
  const replaced = await resetLink(admin, user.id);
  const issue = () => admin.send("POST", `/api/users/${user.id}/reset`, { headers: { "idempotency-key": user.id } });
  const issued = (await issue()).json;
  expect((await issue()).json).toEqual(issued);
  const link = `${issued.url}`;
  expect(link).toMatch(`${server.url}/reset#`);
  const script = server.client((await user.createToken("read")).token);
  expect([await statusOf(user), await statusOf(script)]).toEqual([200, 200]);

  expectProblem(await choose(server, replaced), 403, /link/);
  expectProblem(await pair(server, link), 403, /link/);
  expect(statusesOf(await times(3, () => choose(server, link)))).toEqual([200, 403, 403]);
  expect([await statusOf(user), await statusOf(script)]).toEqual([401, 401]);
  const { text } = await (await server.signIn(user.email, password)).send("GET", "/api/audit");
  expect(text).toMatch(/password\.reset.*password\.link_issued/);
  expect(text + server.log).not.toContain(secretOf(link));
});

test("an invite can be made again, expires, and ends with its admin's rights", async ({ server }) => {
  const [admin, deputy] = [await server.admin(), await server.createUser({ admin: true })];
  const body = { email: `late-${deputy.email}`, name: "Late" };
  const { id, invite_url } = await ok(deputy.api.POST("/api/users", { body }));
  await ok(admin.api.PATCH("/api/users/{id}", { ...byId(deputy.id), body: { admin: false } }));
  expectProblem(await choose(server, invite_url), 403, /link/);

  const expired = await resetLink(admin, id);
  sql(server, `UPDATE one_time_links SET expires_at = now() WHERE user_id = '${id}'`);
  expectProblem(await choose(server, expired), 403, /expired/);
  const again = await resetLink(admin, id);
  expect(again).toMatch(`${server.url}/invite#`);
  expect((await choose(server, again)).json.user).toMatchObject({ id, has_password: true });
});

test("devices are listed, and signed out one by one or all at once", async ({ server, user, other }) => {
  const [from, headers] = ["127.7.7.7", { "user-agent": "Lost phone" }];
  const body = { email: user.email, password: user.password };
  const phone = server.client(
    (await ok(server.client(undefined, { from, headers }).api.POST("/api/auth/login", { body }))).access_token,
  );
  const [laptop, events] = [await server.signIn(user.email, user.password), await phone.events()];
  const listed = await devices(user);
  expect(listed).toMatchObject([
    { current: false },
    { current: false, user_agent: "Lost phone", address: from, method: "password" },
    { current: true },
  ]);

  await ok(user.api.DELETE("/api/me/logins/{id}", byId(listed[1]?.id ?? "")));
  await events.closed;
  expect([await statusOf(phone), await statusOf(laptop)]).toEqual([401, 200]);
  await ok(user.api.DELETE("/api/me/logins"));
  expect([await statusOf(laptop), await statusOf(user), await statusOf(other)]).toEqual([401, 200, 200]);
});

test("a pairing link signs one device in, briefly, while its login lasts", async ({ server, user }) => {
  const { url, expires_at } = await ok(user.api.POST("/api/me/pairing"));
  expect(url).toMatch(new RegExp(`^${server.url}/pair#[\\w-]{43}$`));
  expect(Date.parse(expires_at) - Date.now()).toBeLessThanOrEqual(5 * 60_000);
  expectProblem(await choose(server, url), 403, /link/);
  const answers = await times(4, () => pair(server, url));
  expect(statusesOf(answers)).toEqual([200, 403, 403, 403]);
  const phone = server.client(answers.find(({ status }) => status === 200)?.json.access_token);
  expect(await devices(phone)).toMatchObject([{ current: true, method: "pairing" }, { method: "password" }]);

  for (const end of [
    () => pairingLink(user),
    () => user.send("DELETE", "/api/me/pairing"),
    () => sql(server, `UPDATE one_time_links SET expires_at = now() WHERE user_id = '${user.id}'`),
    () => user.send("POST", "/api/auth/logout"),
  ]) {
    const link = await pairingLink(user);
    await end();
    expectProblem(await pair(server, link), 403, /new code/);
  }
  expect(await statusOf(phone), "the phone has a login of its own").toBe(200);

  const origin = "http://desk.example:8765";
  const viaName = await phone.send("POST", "/api/me/pairing", { headers: { origin, host: new URL(origin).host } });
  expect(viaName.json.url, "at the address that the browser uses").toMatch(`${origin}/pair#`);
});

test("`agentwire recover` lets a locked-out admin back in", async ({ server, user }) => {
  const admin = await server.createUser({ admin: true });
  await ok((await server.admin()).api.PATCH("/api/users/{id}", { ...byId(admin.id), body: { disabled: true } }));
  const recover = (...args: string[]) => server.run(["recover", ...args]);

  const { stdout } = await recover(admin.email.toUpperCase());
  const back = await choose(server, /^http\S+$/m.exec(stdout)?.[0] ?? stdout);
  expect(back.json.user).toMatchObject({ id: admin.id, admin: true, disabled: false });
  expect((await (await server.signIn(admin.email, password)).send("GET", "/api/audit")).text).toContain(
    "user.recovered",
  );

  expect(await recover("nobody@example.com")).toMatchObject({ code: 1, stderr: expect.stringContaining(ADMIN.email) });
  expect(await recover(user.email)).toMatchObject({ code: 1, stderr: expect.stringContaining("--promote") });
  expect((await ok(user.api.GET("/api/me"))).admin).toBe(false);
  const { url } = JSON.parse((await recover(user.email, "--promote", "--json")).stdout);
  expect((await choose(server, url)).json.user.admin).toBe(true);
});

test("@long `agentwire recover` works for an ordinary user, and starts no database", async ({ createServer }) => {
  const server = createServer({ runAs: "user" });
  expect((await server.run(["recover", ADMIN.email])).stderr).toContain("--data-dir");
  await server.start();
  expect((await server.run(["recover", ADMIN.email])).stdout).toContain(`${server.url}/reset#`);
  await server.run(["shutdown"]);
  expect((await server.run(["recover", ADMIN.email])).stderr).toContain("start the server first");
});

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { cookiesOf, expect, expectProblem, ok, secretOf, until, untilText } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";

test("no secret is in the database, the log or the audit trail", async ({ postgres, startServer }) => {
  const server = await startServer({ env: { DATABASE_URL: postgres.url, AGENTWIRE_LOG: "debug" } });
  const admin = await server.admin();
  const user = await server.createUser();
  const credentials = { email: user.email, password: user.password };
  const cookies = cookiesOf(await server.client().send("POST", "/api/auth/login", { json: credentials }));
  const renewed = cookiesOf(await server.client().send("POST", "/api/auth/refresh", { headers: cookies }));
  await server.client().send("POST", "/api/auth/login", { json: { ...credentials, password: "a mistyped password" } });

  // With a key, since the answer to a retry has to come from somewhere.
  const headers = { "idempotency-key": "secret-bearing" };
  const invited = await admin.send("POST", "/api/users", { json: { email: "b@example.com", name: "B" }, headers });
  const created = await user.send("POST", "/api/tokens", { json: { name: "ci", scopes: ["read"] }, headers });
  const token = `${created.json.token}`;
  await ok(server.client(token).api.GET("/api/me"));
  await server.client().send("GET", `/api/me?token=${token}`);

  const value = "the value of a stored variable";
  await user.send("PUT", "/api/me/env/DEPLOY_KEY", { json: { value } });
  const shell = await user.shell();
  expect((await shell.run('printf %s "$DEPLOY_KEY"')).output).toBe(value);

  const secrets = [
    ...[admin, user].flatMap((it) => [it.password, it.token]),
    ...[cookies, renewed].flatMap(({ cookie }) => cookie.split("; ").map((pair) => pair.split("=")[1] ?? "")),
    secretOf(`${invited.json.invite_url}`),
    (await shell.run('printf %s "$AGENTWIRE_TOKEN"')).output,
    token,
    value,
    "a mistyped password",
    "database-password",
  ];
  const lists = await Promise.all(["/api/me/env", "/api/tokens", "/api/audit"].map((path) => user.send("GET", path)));
  const places = { database: postgres.dump(), log: server.log, lists: lists.map(({ text }) => text).join() };
  expect(places.log).toContain(`${created.headers["x-request-id"]}`);
  expect(places.database).toContain("DEPLOY_KEY");
  expect(places.database).toContain("$argon2id$");
  for (const [place, text] of Object.entries(places)) {
    // The end of a token is its secret part; a dump shows bytes as hex.
    const forms = secrets.map((secret) => secret.slice(-16)).flatMap((end) => [end, Buffer.from(end).toString("hex")]);
    expect(
      forms.filter((form) => text.includes(form)),
      `secrets in the ${place}`,
    ).toEqual([]);
  }
});

test("a pooler that drops notifications stops the start @long", async ({ postgres, createServer: agentwire }) => {
  const url = new URL(`${postgres.url}?sslmode=disable`);
  const host = url.hostname;
  const pooler = createServer((near) => {
    const far = connect(5432, host).on("error", () => {});
    near.on("error", () => {}).pipe(far);
    // As PgBouncer does.
    near.on("data", (data) => data.includes("extra_float_digits") && near.destroy());
    // A notification is the message `A`, and comes by itself.
    far.on("data", (data) => data.toString("latin1").startsWith("A") || near.write(data));
    far.on("end", () => near.end());
  });
  await once(pooler.listen(0, "127.0.0.1").unref(), "listening");
  url.host = `127.0.0.1:${(pooler.address() as AddressInfo).port}`;
  const { stderr } = await agentwire({ env: { DATABASE_URL: url.href } }).failToStart();
  expect(stderr).toMatch(/no notifications.*session mode/);
  pooler.close();
});

test("while an external database is away the server says so, logs why by request id, and recovers", async ({
  postgres,
  startServer,
}) => {
  const server = await startServer({ env: { DATABASE_URL: postgres.url } });
  const admin = await server.admin();
  const { id } = await admin.ask();

  await postgres.stop();
  const [health, ...refusals] = await Promise.all(
    ["/healthz", "/readyz", "/api/permissions"].map((path) => admin.send("GET", path)),
  );
  expect(health?.status).toBe(200);
  for (const refusal of refusals) {
    expectProblem(refusal, 503, /database/);
    await untilText(() => server.log, new RegExp(`ERROR.*${refusal.headers["x-request-id"]}.*database`));
  }

  await postgres.start();
  await until("readiness", async () => (await admin.send("GET", "/readyz")).status === 200);
  const events = await admin.events();
  await expect.poll(() => events.pending).toEqual(new Set([id]));
  await admin.decide(id, "allow");
  await expect.poll(() => events.pending).toEqual(new Set());

  await server.run(["shutdown"]);
  expect(postgres.dump(), "shutdown leaves alone a database that it did not start").toContain(id);
});

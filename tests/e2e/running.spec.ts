import { once } from "node:events";
import { connect } from "node:net";
import { text as readText } from "node:stream/consumers";
import {
  ADMIN,
  Client,
  expect,
  expectProblem,
  freshAddress,
  type Server,
  test,
  until,
  untilText,
} from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";

const TOKEN = "the token of the metrics";

/** Each series of a scrape, by its name and labels. */
async function scrape(scraper: Client): Promise<Record<string, number>> {
  const { status, text } = await scraper.send("GET", "/metrics");
  expect([status, text.endsWith("# EOF\n")]).toEqual([200, true]);
  const samples = [...text.matchAll(/^([a-z].*) (\S+)$/gm)];
  return Object.fromEntries(samples.map(([, series, value]) => [series, Number(value)]));
}

/** A busy machine can take longer over the database's part than a scrape allows. */
const wholeScrape = (scraper: Client) =>
  until("a whole scrape", () => scrape(scraper).then((all) => all.agentwire_database_up === 1 && all));

/** A sign-in that the server has begun to handle, and whose body the test holds back. */
async function heldRequest({ port }: Server): Promise<() => Promise<string>> {
  const [socket, body] = [connect(port, "127.0.0.1"), JSON.stringify(ADMIN)];
  const head = ["Host: server", "Content-Type: application/json", `Content-Length: ${body.length}`];
  socket.write(["POST /api/auth/login HTTP/1.1", ...head, "Expect: 100-continue", "", ""].join("\r\n"));
  await once(
    socket.on("error", () => {}),
    "readable",
  );
  return () => {
    socket.write(body);
    return readText(socket);
  };
}

test("metrics need their own port and token, count what happens, and take no label from a caller", async ({
  startServer,
}) => {
  const host = freshAddress();
  const server = await startServer({
    listen: `${host}:8765`,
    // A sub-path is no part of a route's label.
    config: `server: {public_url: "http://${host}:8765/team"}\nmetrics: {listen: "${host}:9464", token: ${TOKEN}}\n`,
  });
  const [admin, scraper] = [await server.admin(), new Client(`http://${host}:9464`, { token: TOKEN })];
  for (const token of [undefined, admin.token, `${TOKEN}x`]) {
    expectProblem(await new Client(scraper.url, { token }).send("GET", "/metrics"), 401);
  }
  expect((await scraper.send("GET", "/api/openapi.json")).status).toBe(404);
  expect((await server.client(TOKEN).send("GET", "/metrics")).text).not.toContain("agentwire_users");

  const { instance, terminal } = await admin.shell({ name: "private-name" });
  await admin.ask();
  await admin.ask({ operation: "Bash", details: { command: "mkfs /dev/sda" } });
  const stray = async (n: number) => {
    await admin.send("GET", `/stray-${n}`);
    await admin.send("GET", `/api/instances/stray-${n}/todos`);
    await admin.send(`STRAY${"X".repeat(n)}`, "/api/me");
  };
  await stray(1);
  const first = await wholeScrape(scraper);
  expect(first).toMatchObject({
    agentwire_draining: 0,
    agentwire_users: 1,
    agentwire_pending_requests: 1,
    'agentwire_rulings_total{effect="ask"}': 1,
    'agentwire_rulings_total{effect="deny"}': 1,
    'agentwire_sockets{kind="terminal"}': 1,
    [`agentwire_instances{location="hosted",status="running",state="${instance.state}"}`]: 1,
    'agentwire_http_requests_total{method="POST",route="/api/instances",status="201"}': 1,
    'agentwire_http_request_duration_seconds_count{method="GET",route="/api/instances/{id}/todos"}': 1,
  });
  expect(first.process_resident_memory_bytes).toBeGreaterThan(1 << 20);

  await stray(2);
  expect(Object.keys(await wholeScrape(scraper)).sort()).toEqual(Object.keys(first).sort());
  expect(Object.keys(first).join()).not.toMatch(new RegExp(`stray|private-name|${instance.id}|${admin.id}`, "i"));
  await terminal.close();
  await expect.poll(() => scrape(scraper)).toMatchObject({ 'agentwire_sockets{kind="terminal"}': 0 });

  sql(server, "ALTER TABLE deliveries RENAME TO away");
  const failing = await scrape(scraper);
  expect([failing.agentwire_database_up, failing.agentwire_users]).toEqual([0, undefined]);
});

test("a metrics port without a token, or with a short one, is refused", async ({ createServer }) => {
  for (const AGENTWIRE_METRICS__TOKEN of [undefined, "short"]) {
    const env = { AGENTWIRE_METRICS__LISTEN: "127.0.0.1:0", AGENTWIRE_METRICS__TOKEN };
    expect((await createServer({ env }).failToStart()).stderr).toContain("metrics.token");
  }
});

test("with JSON logs every line is an object, from a warning about the settings to a refusal", async ({
  createServer,
}) => {
  const config = "log_format: json\nsever: {}\n";
  const server = await createServer({ config, env: { AGENTWIRE_LOG: "info,tower_http=debug" } }).start();
  const path = '/api/"quoted"\\';
  const id = (await server.client().send("GET", path)).headers["x-request-id"];
  const refusal = await server.run(["serve", "--listen", `127.0.0.1:${server.port}`]);
  await server.kill("SIGTERM");

  const parse = (text: string) =>
    text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  const lines = parse(server.log);
  expect(lines[0]).toMatchObject({ level: "WARN", message: expect.stringContaining("sever") });
  expect(Date.parse(lines[0].timestamp)).not.toBeNaN();
  expect(lines).toContainEqual(
    expect.objectContaining({ status: 404, span: expect.objectContaining({ id, method: "GET" }) }),
  );
  expect(parse(server.stdout)).toMatchObject([{ url: server.url }]);
  expect(refusal.code).toBe(1);
  expect(parse(refusal.stderr).at(-1)).toMatchObject({ level: "ERROR", message: expect.stringContaining("in use") });
});

test("a drain fails readiness first, then closes sockets, answers waits and lets requests finish", async ({
  startServer,
}) => {
  // The test ends the delay with a second signal.
  const env = { AGENTWIRE_SERVER__DRAIN_DELAY: "3600", AGENTWIRE_SERVER__DRAIN_TIMEOUT: "3600" };
  const server = await startServer({ env });
  const admin = await server.admin();
  const [shell, events] = [await admin.shell(), await admin.events()];
  const asking = { json: { operation: "deploy", timeout: 3600 }, headers: { "idempotency-key": "drain" } };
  const waiting = admin.send("POST", "/api/permissions/request", asking);
  const { id } = await events.next("permission.requested");

  const ended = server.kill("SIGTERM");
  await until("readiness to fail", async () => (await admin.send("GET", "/readyz")).json.code === "draining");
  expect((await admin.send("GET", "/healthz")).status).toBe(200);
  expect((await (await admin.shell()).run("echo served")).output).toBe("served\n");
  const inside = shell.run(
    `curl -sS -o /dev/null -w '%{http_code}' -H "Authorization: Bearer $AGENTWIRE_TOKEN" \
      --json '{"operation": "from inside", "timeout": 3600}' "$AGENTWIRE_URL/api/permissions/request"`,
  );
  await events.next("permission.requested");
  const finish = await heldRequest(server);

  process.kill(server.pid, "SIGTERM");
  expect(await waiting).toMatchObject({ status: 202, json: { id, status: "pending" } });
  expect([await events.closed, await shell.terminal.closed, (await inside).output]).toEqual([1013, 1013, "202"]);
  await expect.poll(() => admin.send("GET", "/healthz").catch(({ code }) => code)).toBe("ECONNREFUSED");
  expect(await finish()).toMatch(/HTTP\/1.1 200 OK.*access_token/s);
  expect((await ended).code).toBe(0);
  expect(server.log).not.toMatch(/cut off|about to stop/);

  await server.start();
  const rejoined = admin.send("POST", "/api/permissions/request", asking);
  await admin.decide(id, "allow");
  expect((await rejoined).json).toMatchObject({ id, granted: true });
  expect((await admin.instance(shell.instance.id)).status).toBe("running");
});

test("a request that never finishes does not hold a drain, and a newer schema is refused untouched", async ({
  startServer,
}) => {
  const server = await startServer({ env: { AGENTWIRE_SERVER__DRAIN_TIMEOUT: "1" } });
  await heldRequest(server);
  expect((await server.kill("SIGTERM")).code).toBe(0);
  await untilText(() => server.log, "cut off");

  sql(server, "INSERT INTO _sqlx_migrations VALUES (9999, 'future', now(), true, '', 0)");
  const refusal = /schema 9999, from a newer AgentWire.*nothing was changed.*restore a backup/;
  expect(await server.failToStart()).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(refusal) });
  expect((await server.run(["doctor"])).stdout).toContain("schema 9999");

  sql(server, "DELETE FROM _sqlx_migrations WHERE version = 9999");
  await (await server.start()).admin();
});

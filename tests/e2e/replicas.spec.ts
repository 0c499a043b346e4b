import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  ADMIN,
  bash,
  expect,
  freshAddress,
  ok,
  processesWith,
  type Schemas,
  type Server,
  Shell,
  secretOf,
  statusesOf,
  times,
  User,
  until,
} from "../harness/index.ts";
import { test as base, type Postgres } from "../harness/postgres.ts";

/** Two servers on one host, which share a data directory and a database. The second has not been started. */
const test = base.extend<{ pair: [Server, Server] }>({
  pair: async ({ postgres, startServer, createServer }, use) => {
    const env = { DATABASE_URL: postgres.url };
    const first = await startServer({ env });
    await use([first, createServer({ env, beside: first })]);
  },
});

/** The same login at another replica. */
const at = (server: Server, user: User) => new User(server.url, user, user.options);

/** A stand-in for a third replica, which has stored a run and has not yet told the runner. */
async function halfStarted(user: User, postgres: Postgres): Promise<{ id: string; endReplica: () => void }> {
  const { id } = await user.startInstance({ session_type: "bare" });
  await user.act(id, "stop");
  const endReplica = await postgres.hold(`
    SELECT announce_replica(7, (SELECT runner_places()));
    UPDATE instances SET status = 'starting', run = run + 1, revision = 0, started_by = 7 WHERE id = '${id}'`);
  return { id, endReplica };
}

test("two replicas serve the same terminals and requests, and a rolling restart ends no agent", async ({
  pair: [first, second],
  postgres,
  model,
}) => {
  const here = await first.admin();
  const starting = await halfStarted(here, postgres);
  await second.start();
  const there = at(second, here);
  const [shell, { id }] = await Promise.all([here.shell(), here.startInstance({ agent_type: "claude" })]);

  await test.step("either serves a terminal, and its viewers see each other", async () => {
    const watching = await there.terminal(shell.instance.id);
    watching.type("echo $((6 * 7))nd\r");
    await Promise.all([shell.terminal, watching].map((terminal) => terminal.waitForText("42nd")));
    const guest = await first.createUser();
    const path = { id: shell.instance.id, user_id: guest.id };
    await ok(there.api.PUT("/api/instances/{id}/shares/{user_id}", { params: { path }, body: { rights: ["view"] } }));
    const guests = await at(second, guest).terminal(shell.instance.id);
    await until("the guest among the viewers", async () =>
      JSON.stringify(await shell.terminal.waitForMessage("viewers")).includes(guest.id),
    );
    await ok(here.api.DELETE("/api/instances/{id}/shares/{user_id}", { params: { path } }));
    expect(await guests.closed).toBe(1008);
  });

  await test.step("a request that is raised on one is decided on the other", async () => {
    const events = await there.events();
    const answer = ok(here.api.POST("/api/permissions/request", { body: { operation: "deploy", timeout: 600 } }));
    await there.decide((await events.next("permission.requested")).id, "allow");
    expect(await answer).toMatchObject({ granted: true });
  });

  await test.step("an agent's request outlives both servers, and is stored once", async () => {
    const play = model.script([bash("touch one && ls one"), bash("touch two"), { text: "Done." }]);
    const { turn } = await here.prompt(id, play.prompt);
    const request = await there.pendingRequest(id);
    await first.kill("SIGTERM");
    // The first had the socket through which instances reach the API.
    const reconnected = new Shell(shell.instance, await there.terminal(shell.instance.id), here.home);
    const health = await reconnected.run('until curl -fs "$AGENTWIRE_URL/healthz"; do sleep 0.1; done');
    expect(health.output).toContain("ok");
    await first.start();
    await second.kill();
    await here.decide(request.id, "allow");
    await second.start();
    await there.decide((await there.pendingRequest(id)).id, "deny", "not now");
    expect((await here.waitForTurn(id, turn)).last_turn).toMatchObject({ outcome: "completed", message: "Done." });
    expect(play.results).toMatchObject([{ text: "one" }, { isError: true, text: expect.stringContaining("not now") }]);
    const { items } = await ok(there.api.GET("/api/permissions", { params: { query: { instance_id: id } } }));
    expect(items.map(({ status }) => status).sort()).toEqual(["denied", "granted"]);
  });

  await test.step("none of those links has ended what another replica is starting", async () => {
    expect((await there.instance(starting.id)).status).toBe("starting");
    starting.endReplica();
  });
});

test("calls that race over two replicas make one runner and one instance, and share one sign-in allowance", async ({
  pair,
  createServer,
  postgres,
}) => {
  await pair[1].start();
  const user = await pair[0].createUser();
  const server = (index: number) => pair[index % 2] as Server;
  const either = (index: number) => at(server(index), user);

  const shells = await times(6, (index) => either(index).startInstance({ session_type: "bare" }));
  // A second runner would have taken the first one's socket, and with it the way to its instances.
  await Promise.all(shells.map(({ id }, index) => either(index + 1).prompt(id, "true")));

  const project = await ok(user.api.POST("/api/projects", { body: { name: "shop" } }));
  const json = { session_type: "bare", project_id: project.id, branch: "fix" };
  const headers = { "idempotency-key": "once" };
  const retries = await times(4, (index) => either(index).send("POST", "/api/instances", { json, headers }));
  expect(statusesOf(retries)).toEqual([201, 201, 201, 201]);
  expect(new Set(retries.map(({ text }) => (JSON.parse(text) as Schemas["Instance"]).id)).size).toBe(1);

  // A try comes back every six seconds, so the allowance that the first has opened is used up by hand.
  const from = freshAddress();
  const guess = (index: number) =>
    server(index)
      .client(undefined, { from })
      .send("POST", "/api/auth/login", { json: { email: user.email, password: "a guess" } });
  expect((await guess(0)).status).toBe(401);
  postgres.run("UPDATE sign_in_allowances SET full_at = now() + interval '1 hour'");
  expect((await guess(1)).status).toBe(429);

  const stranger = await createServer({ env: { DATABASE_URL: postgres.url } }).failToStart();
  expect(stranger.stderr).toMatch(/another server uses this database with other runners/);
  expect((await user.instance(shells[0]?.id as string)).status).toBe("running");
});

test("one replica's set-up link works at the other, and makes the other's useless @long", async ({
  postgres,
  startServer,
}) => {
  const options = { env: { DATABASE_URL: postgres.url }, admin: false };
  const first = await startServer(options);
  const second = await startServer({ ...options, beside: first });
  const setUp = (server: Server, { setupLink }: Server, email: string) =>
    server.client().send("POST", "/api/setup", { json: { ...ADMIN, email, name: "A", secret: secretOf(setupLink) } });
  expect((await setUp(second, first, ADMIN.email)).status).toBe(201);
  expect((await setUp(first, second, "late@example.com")).status).toBe(403);
});

test("a replica that was never called takes over when the other dies @long", async ({
  pair: [first, second],
  postgres,
  model,
}) => {
  const here = await first.admin();
  const starting = await halfStarted(here, postgres);
  await second.start();
  const user = await first.createUser();
  const { id } = await user.startInstance({ agent_type: "claude" });
  const terminal = await user.terminal(id);
  const gate = join(user.home, "go");
  const play = model.script([bash(`until [ -e ~/go ]; do sleep 0.1; done`), bash("touch late"), { text: "Done." }]);
  await user.prompt(id, play.prompt);
  await user.decide((await user.pendingRequest(id)).id, "allow");
  await until("the command to run", () => processesWith("until [ -e ~/go ]").length > 0);
  await first.kill();
  starting.endReplica();
  await terminal.closed;
  writeFileSync(gate, "");

  // None of these calls needs a runner, so none makes a link.
  const there = at(second, user);
  await there.decide((await there.pendingRequest(id)).id, "allow");
  expect((await there.waitForTurn(id)).last_turn?.outcome).toBe("completed");
  await at(second, here).waitForInstance(starting.id, { status: "stopped" });
});

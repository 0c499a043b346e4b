// Faults at exact moments, which the soak reaches only by chance.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Cable } from "../harness/cable.ts";
import { SmallDisk } from "../harness/disk.ts";
import { AS_ORDINARY_USER, expect, expectProblem, ok, Program, type Schemas, until } from "../harness/index.ts";
import { sql, test } from "../harness/postgres.ts";
import { AGENT, installAgent } from "../soak/agents.ts";
import { pidsOf, runnerOf, waitForStatus } from "./claude.ts";
import { ownCgroups } from "./isolation/machine.ts";
import { settled } from "./projects.ts";
import { addRule, starting } from "./rules.ts";

const POSTGRES_PORT = 5432;

test("a commit whose answer is lost leaves nothing starting or cloning", async ({ postgres, startServer }) => {
  const cable = await Cable.to(postgres.url, POSTGRES_PORT);
  const user = await (await startServer({ env: { DATABASE_URL: cable.url } })).admin();
  const post = async (action: string, path: string, json: object) => {
    const lost = cable.loseAnswerTo([action, "COMMIT"], "cut");
    expectProblem(await user.send("POST", path, { json }), 503, /database/);
    await lost;
  };
  const bystander = await user.startInstance({ session_type: "bare" });
  const restarted = await user.startInstance({ session_type: "bare" });

  await post("instance.created", "/api/instances", { session_type: "bare" });
  await post("instance.restarted", `/api/instances/${restarted.id}/restart`, {});
  await post("project.created", "/api/projects", { name: "cut short" });

  const statuses = async () => (await ok(user.api.GET("/api/instances"))).items.map(({ status }) => status).sort();
  await expect.poll(statuses).toEqual(["running", "stopped", "stopped"]);
  expect((await user.instance(restarted.id)).status_message).toContain("outage");
  expect((await user.instance(bystander.id)).status).toBe("running");
  const { items } = await ok(user.api.GET("/api/projects"));
  expect(await Promise.all(items.map((project) => settled(user, project)))).toMatchObject([{ status: "error" }]);
});

test("connections to the database that go silent are given up, with their locks @long", async ({
  postgres,
  startServer,
}) => {
  test.slow();
  const cable = await Cable.to(postgres.url, POSTGRES_PORT);
  const server = await startServer({ env: { DATABASE_URL: cable.url } });
  const user = await server.admin();
  const held = await user.ask();

  // The job that expires requests is then in mid-query, and its session holds that job's lock.
  const lost = cable.loseAnswerTo(["SET status = 'expired'"], "silence");
  const overdue = await user.ask({ timeout: 1 });
  await lost;
  cable.silence();

  await until("the server to notice", () => server.log.includes("the database is back"));
  const events = await user.events();
  await expect.poll(() => events.pending).toContain(held.id);
  await user.decide(held.id, "allow");
  await waitForStatus(user, overdue, "expired");
  await expect.poll(() => events.pending).toEqual(new Set());
});

test("a report outlasts a deadlock, a standby and a failing disk", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.admin();
  // A sequence keeps its count when the statement fails.
  sql(
    server,
    `CREATE SEQUENCE tries;
     CREATE FUNCTION fail_at_first() RETURNS trigger LANGUAGE plpgsql AS $$
     DECLARE code text := (ARRAY['40P01', '25006', '58030'])[nextval('tries')];
     BEGIN
       IF code IS NOT NULL THEN RAISE USING ERRCODE = code; END IF;
       RETURN NEW;
     END $$;
     CREATE TRIGGER failing BEFORE UPDATE ON instances FOR EACH ROW WHEN (NEW.exit_code = 5)
       EXECUTE FUNCTION fail_at_first()`,
  );
  const { id } = await user.startInstance({ session_type: "bare" });
  await user.prompt(id, "exit 5");
  await user.waitForInstance(id, { status: "stopped", exit_code: 5 });
  expect(Number(sql(server, "SELECT last_value FROM tries"))).toBeGreaterThan(3);
});

test("the private database starts past lock files that are empty, or name another process", async ({ startServer }) => {
  const server = await startServer({ runAs: "user" });
  const stranger = new Program([...AS_ORDINARY_USER, "sleep", "7031"], { PATH: process.env.PATH }, "/");
  await until("the other process", () => pidsOf(/^sleep 7031/).length > 0);
  for (const text of ["", `${stranger.pid}\n`]) {
    await server.run(["shutdown"]);
    for (const name of ["postmaster.pid", ".s.PGSQL.5432.lock"]) {
      writeFileSync(join(server.dataDir, "server/postgres", name), text, { mode: 0o644 });
    }
    await (await server.start()).admin();
  }
  expect(stranger.isRunning).toBe(true);
  await stranger.kill("SIGKILL");
});

test("a runner gets its limits from the next server if the one that started it set none", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.admin();
  await user.act((await user.startInstance({ session_type: "bare" })).id, "stop");
  const runner = runnerOf(user);
  await server.kill();
  sql(server, `UPDATE team SET limits = '{"processes": 64}'`);
  await server.start();
  await user.startInstance({ session_type: "bare" });
  expect(runnerOf(user)).toBe(runner);
  expect(ownCgroups(server)).not.toEqual([]);
});

test("a full disk costs no usage, no turn and no restart of the server", async ({ postgres, createServer }) => {
  const disk = new SmallDisk();
  const server = createServer({ dataDir: disk.dataDir, env: { DATABASE_URL: postgres.url } });
  const agents = await installAgent(server);
  const user = await (await server.start()).admin();
  await addRule(user, { effect: "allow", matcher: starting("build") });
  const responses = async () => (await user.send<Schemas["UsageReport"]>("GET", "/api/usage")).json.total.responses;
  const turn = async (id: string, n: number) => {
    const agent = await until("the agent", () => agents.get(id));
    expect([await agent.run(`build ${id} ${n}`), await agent.next()]).toEqual(["ran", "ended"]);
    await until(`turn ${n}`, async () => (await user.instance(id)).last_turn?.n === n);
  };
  const [kept, stopped, deleted] = [
    await user.startInstance(AGENT),
    await user.startInstance(AGENT),
    await user.startInstance(AGENT),
  ];
  await turn(kept.id, 1);
  await expect.poll(responses).toBe(1);

  await test.step("usage waits for room, whatever becomes of its instance", async () => {
    await disk.fill();
    for (const { id } of [stopped, deleted]) await turn(id, 1);
    await turn((await user.startInstance(AGENT)).id, 1);
    await user.act(stopped.id, "stop");
    await server.kill();
    await server.start();
    expect((await user.send("DELETE", `/api/instances/${deleted.id}`)).status).toBe(204);
    disk.free();
    await expect.poll(responses).toBe(4);
  });

  await test.step("what a runner saved before it was killed does not undo a later turn", async () => {
    await disk.fill();
    await turn(kept.id, 2);
    process.kill(runnerOf(user), "SIGKILL");
    await user.waitForInstance(kept.id, { status: "stopped" });
    disk.free();
    await user.startInstance(AGENT);
    expect((await user.instance(kept.id)).last_turn).toMatchObject({ n: 2, outcome: "completed" });
  });
  expect(await server.run(["shutdown"])).toMatchObject({ code: 0 });
  disk.remove();
});

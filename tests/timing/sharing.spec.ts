// Prints the figures of docs/sharing.md and docs/limits.md. Only the promised second is asserted.
import { CLAUDE } from "../e2e/claude.ts";
import { limit, serviceUser, share, unshare } from "../e2e/sharing.ts";
import { expect, Hold, ok } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { print, time } from "./time.ts";

const RUNS = 20;

test("a revoked share closes its socket, also on another server", async ({ postgres, startServer }) => {
  const env = { DATABASE_URL: postgres.url };
  const server = await startServer({ env });
  const [owner, guest] = [await server.createUser(), await server.createUser()];
  const { id } = await owner.startInstance({ session_type: "bare" });
  const second = await startServer({ env });

  for (const [where, revoker] of [
    ["the same server", owner],
    ["another server", await second.signIn(owner.email, owner.password)],
  ] as const) {
    const samples = [];
    for (let run = 0; run < RUNS; run++) {
      await share(owner, id, guest, "drive");
      const terminal = await guest.terminal(id);
      await terminal.waitForMessage("viewers");
      const start = performance.now();
      const closed = terminal.closed.then(() => performance.now() - start);
      await unshare(revoker, id, guest);
      samples.push(await closed);
    }
    print(`from sending a revocation to ${where} to the socket's close`, samples);
    expect(Math.max(...samples)).toBeLessThan(1000);
  }
});

test("lists and caps, with a short history and a long one", async ({ postgres, startServer, model }) => {
  const server = await startServer({ env: { DATABASE_URL: postgres.url } });
  const [admin, approver] = [await server.admin(), await server.createUser()];
  const ci = await serviceUser(server, admin, approver);
  const { id } = await ci.startInstance(CLAUDE);
  await ci.ask({ session: id });
  await limit(admin, ci, { monthly_spend_usd: 1e6, monthly_work_seconds: 1e9 });

  for (const [jobs, total] of [
    [10, "10"],
    [19_990, "20,000"],
  ] as const) {
    postgres.run(`
      WITH jobs AS (
             INSERT INTO instances (id, owner_id, name, agent_type, session_type, mode, path, capabilities, token_hash, status)
             SELECT ('00' || substr(md5(random()::text), 3))::uuid, owner_id, 'job', agent_type, session_type, mode, path,
                    capabilities, uuid_send(gen_random_uuid()), 'stopped'
             FROM instances, generate_series(1, ${jobs}) WHERE id = '${id}' RETURNING id, owner_id),
           worked AS (INSERT INTO work_months SELECT id, this_month(), owner_id, 60 FROM jobs),
           used AS (INSERT INTO usage_days SELECT id, current_date, 'm', true, owner_id, 'claude', NULL, NULL, 1, 1, 1, 0, 0, 0.5
                    FROM jobs)
      INSERT INTO permission_requests (id, owner_id, instance_id, kind, source, operation, details, details_bytes, status,
                                       asked_by_rule, asked_because, other_approver, expires_at, settled_at)
      SELECT ('00' || substr(md5(random()::text), 3))::uuid, owner_id, id, 'tool', 'gate', 'Bash', '{}', 2, 'granted',
             CASE WHEN n = 1 THEN 'mode:prompted' END, 'Asked.', false, now(), now()
      FROM jobs, generate_series(1, 5) n;
      ANALYZE`);
    const calls = [
      ["the approver's instances", approver, "/api/instances"],
      ["the approver's requests", approver, "/api/permissions"],
      ["the approver's pending requests", approver, "/api/permissions?status=pending"],
      ["everyone's live instances", admin, "/api/instances?all=true&live=true"],
      ["everyone's instances", admin, "/api/instances?all=true"],
      ["everyone's quotas", admin, "/api/team/quotas"],
    ] as const;
    for (const [name, caller, path] of calls) {
      await time(`${total} jobs, ${name}`, RUNS, async () =>
        expect((await caller.send("GET", path)).json.items).not.toEqual([]),
      );
    }
    await time(`${total} jobs, the approver's snapshot`, RUNS, async () => {
      const events = await approver.events();
      await events.next("snapshot");
      await events.close();
    });
  }

  const samples = [];
  for (let run = 0; run < 5; run++) {
    const hold = new Hold();
    const { turn } = await ci.prompt(id, model.script([{ hold }]).prompt);
    await hold.reached;
    const start = performance.now();
    await limit(admin, ci, { monthly_spend_usd: 1 });
    await ci.waitForTurn(id, turn);
    samples.push(performance.now() - start);
    hold.release();
    await limit(admin, ci, {});
    await ci.waitForInstance(id, { capped: null });
  }
  print("from lowering a cap to the end of the agent's turn", samples);
  await ok(admin.api.POST("/api/instances/{id}/stop", { params: { path: { id } } }));
});

// Prints the figures of docs/approvals.md. Nothing here asserts a time.
import { auditOf } from "../e2e/rules.ts";
import { expect } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { time } from "./time.ts";

/** More than the five runs after which Postgres may switch to a general plan. */
const RUNS = 12;

test("the audit log's filters, on a small log and a large one", async ({ postgres, startServer }) => {
  const server = await startServer({ env: { DATABASE_URL: postgres.url } });
  const [admin, busy, quiet] = [await server.admin(), await server.createUser(), await server.createUser()];
  const { id } = await busy.startInstance({ session_type: "bare" });

  for (const [events, total] of [
    [1000, "1,000"],
    [1_999_000, "2,000,000"],
  ] as const) {
    postgres.run(`
      INSERT INTO audit_events (action, at, owner_id, instance_id, details)
        SELECT CASE WHEN n % 1000 = 0 THEN 'permission.denied' ELSE 'permission.granted' END,
               now() - interval '1 day' - (${events} - n) * interval '1 second', '${busy.id}', '${id}', '{"operation": "Bash"}'
        FROM generate_series(1, ${events}) n;
      ANALYZE`);
    const filters = {
      "no filter": "",
      "a rare action": "action=permission.denied",
      "a quiet user": `user_id=${quiet.id}`,
      "a busy user and a rare action": `user_id=${busy.id}&action=login.`,
      "a busy instance": `instance_id=${id}&action=permission.`,
      "a past time": `until=${new Date(Date.now() - 86_400_000 - events * 500).toISOString()}`,
    };
    for (const [name, query] of Object.entries(filters)) {
      await time(`${total} events, ${name}`, RUNS, async () => expect(await auditOf(admin, query)).not.toEqual([]));
    }
  }
  const since = new Date(Date.now() - 86_400_000 - 50_000_000).toISOString();
  await time("50,000 events as CSV", 1, () => admin.send("GET", `/api/audit?format=csv&since=${since}`));
});

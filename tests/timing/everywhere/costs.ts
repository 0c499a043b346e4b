// What one more of each thing takes, for the sizing table.
import { readdirSync } from "node:fs";
import { CLAUDE, runTurn } from "../../e2e/claude.ts";
import type { Server, User } from "../../harness/index.ts";
import { sql } from "../../harness/postgres.ts";
import { Figures, type Size } from "./figures.ts";
import { megabytes } from "./starts.ts";

const TABLE = "Each one more";
const COUNT = 5;

const ROWS = {
  "A user": ["users", "logins", "api_tokens", "projects", "rules"],
  "An instance": ["instances", "work_months", "usage_days", "usage_totals"],
  "A model's response": ["model_responses"],
  "A tool call's request": ["permission_requests"],
  "An audit event": ["audit_events"],
};

export function weighRows(server: Server, size: Size) {
  for (const [name, tables] of Object.entries(ROWS)) {
    const bytes = tables.map((table) => `pg_total_relation_size('${table}')`).join(" + ");
    const each = sql(server, `SELECT (${bytes}) / reltuples FROM pg_class WHERE oid = '${tables[0]}'::regclass`);
    new Figures(TABLE, size).add(`${name}, in the database with its indexes (bytes)`, Number(each));
  }
}

/** Of every process but the test's own. Shared pages count once. */
function memory(): number {
  const others = readdirSync("/proc").filter((pid) => Number(pid) > process.pid);
  return others.reduce((sum, pid) => sum + (megabytes(Number(pid), "Pss") || 0), 0);
}

export async function weighProcesses(server: Server, size: Size) {
  const users: User[] = [];
  for (let count = 0; count <= COUNT; count++) users.push(await server.createUser());
  /** The first one pays for the code that the others share. */
  const weigh = async (name: string, add: (user: User) => Promise<unknown>) => {
    let before = 0;
    for (const user of users) {
      await add(user);
      before ||= memory();
    }
    new Figures(TABLE, size).add(`${name} (MB)`, (memory() - before) / COUNT);
  };
  await weigh("A user's runner and sandbox, with one shell", (user) => user.shell());
  await weigh("A further shell, with a viewer", (user) => user.shell());
  await weigh("Claude Code after one turn", async (user) => runTurn(user, (await user.startInstance(CLAUDE)).id, "Hi"));
}

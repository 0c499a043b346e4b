// A server whose private database holds history.sql. The cluster is kept under target/, since filling it takes minutes.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, ok, REPOSITORY, type Server } from "../../harness/index.ts";
import { sql } from "../../harness/postgres.ts";

export const CACHE = join(REPOSITORY, "target/timing");
const HISTORY = readFileSync(new URL("history.sql", import.meta.url), "utf8");
const CLUSTER = ["postgres", "postgres.password"];

export const BUSY = [1, 2, 3] as const;
export const QUIET = 5;
export const signIn = (server: Server, person: number) => server.signIn(`person${person}@example.com`, ADMIN.password);

/** Ends the server, whose jobs would wait for the tables. */
export async function fill(server: Server, users: number) {
  const { items } = await ok((await server.admin()).api.GET("/api/agents"));
  const capabilities = `'${JSON.stringify(items[0]?.capabilities)}'`;
  await server.kill();
  sql(server, HISTORY.replaceAll(":users", `${users}`).replace(":capabilities", capabilities));
  sql(server, "VACUUM ANALYZE");
}

/** Leaves the server and its database stopped. */
export async function giveHistory(server: Server, users: number): Promise<void> {
  // The history ends at the moment of filling, and monthly sums must find some of it.
  const schema = sql(
    server,
    "SELECT date_trunc('month', now()), array_agg(checksum ORDER BY version) FROM _sqlx_migrations",
  );
  const key = createHash("sha256").update(schema).update(HISTORY).digest("hex").slice(0, 12);
  const [state, kept] = [join(server.dataDir, "server"), join(CACHE, `${users}-${key}`)];
  const copy = (from: string, to: string) => execFileSync("cp", ["-a", ...CLUSTER.map((name) => join(from, name)), to]);

  const isKept = existsSync(kept);
  if (!isKept) await fill(server, users);
  await server.run(["shutdown"]);
  if (isKept) {
    rmSync(join(state, "postgres"), { recursive: true });
    copy(kept, state);
    execFileSync("chown", ["-R", `--reference=${state}`, state]);
    return;
  }
  mkdirSync(CACHE, { recursive: true });
  const outdated = readdirSync(CACHE).filter((name) => name.startsWith(`${users}-`));
  for (const name of outdated) rmSync(join(CACHE, name), { recursive: true });
  mkdirSync(`${kept}.new`);
  copy(state, `${kept}.new`);
  // Or `cargo clean` could not remove it.
  execFileSync("chown", ["-R", `--reference=${REPOSITORY}`, CACHE]);
  renameSync(`${kept}.new`, kept);
}

import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as base } from "./index.ts";
import { Program } from "./program.ts";
import { AS_ORDINARY_USER, freshAddress, ORDINARY_USER, type Server } from "./server.ts";
import { untilText } from "./until.ts";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

function tool(name: string): string {
  const version = existsSync(DEBIAN_VERSIONS) && readdirSync(DEBIAN_VERSIONS).sort().at(-1);
  return version ? join(DEBIAN_VERSIONS, version, "bin", name) : name;
}

/** Runs SQL in a server's private database, for what the API cannot show or takes days to reach. */
export function sql({ dataDir }: Server, query: string): string {
  const PGPASSWORD = readFileSync(join(dataDir, "server/postgres.password"), "utf8");
  const env = { PATH: process.env.PATH, PGHOST: join(dataDir, "server/postgres"), PGUSER: "agentwire", PGPASSWORD };
  return execFileSync(tool("psql"), ["postgres", "-XAtc", query], { env, encoding: "utf8" }).trim();
}

/** A database that the server did not start, on TCP, for `DATABASE_URL`. */
export class Postgres {
  readonly #dir = mkdtempSync(join(tmpdir(), "pg-"));
  readonly #address = freshAddress();
  readonly url = `postgres://tester:database-password@${this.#address}/postgres`;
  #program?: Program;

  async start(): Promise<void> {
    if (readdirSync(this.#dir).length === 0) {
      execFileSync("chown", [ORDINARY_USER, this.#dir]);
      const made = await this.#spawn("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale").outcome();
      if (made.code !== 0) throw new Error(made.stderr);
      execFileSync("tee", [join(this.#dir, "pg_hba.conf")], { input: "host all all 127.0.0.0/8 trust\n" });
    }
    const program = this.#spawn("postgres", "-h", this.#address, "-k", this.#dir);
    this.#program = program;
    await untilText(() => program.stderr, "ready to accept connections");
  }

  async stop(): Promise<void> {
    await this.#program?.kill("SIGINT");
  }

  async dispose(): Promise<void> {
    await this.stop();
    rmSync(this.#dir, { recursive: true });
  }

  /** Throws with the database's complaint if it refuses. */
  run(sql: string): string {
    const args = [this.url, "-XAtq", "--set", "ON_ERROR_STOP=1"];
    return execFileSync(tool("psql"), args, { input: sql, stdio: "pipe", encoding: "utf8" }).trim();
  }

  /** Runs SQL on a connection that then stays, with its locks, until the result is called. */
  async hold(sql: string): Promise<() => void> {
    const psql = spawn(tool("psql"), [this.url, "--no-psqlrc"], { stdio: ["pipe", "pipe", "inherit"] });
    let output = "";
    psql.stdout.on("data", (data) => (output += data));
    psql.stdin.write(`${sql}; \\echo holding\n`);
    await untilText(() => output, "holding");
    return () => psql.stdin.end();
  }

  /** Every row, as SQL text. */
  dump(...options: string[]): string {
    return execFileSync(tool("pg_dump"), [this.url, ...options], { encoding: "utf8" });
  }

  #spawn(name: string, ...args: string[]): Program {
    return new Program([...AS_ORDINARY_USER, tool(name), "-D", this.#dir, ...args], { PATH: process.env.PATH }, "/");
  }
}

export const test = base.extend<{ postgres: Postgres }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  postgres: async ({}, use) => {
    const postgres = new Postgres();
    await postgres.start();
    await use(postgres);
    await postgres.dispose();
  },
});

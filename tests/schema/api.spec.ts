// Schemathesis, with all of its checks, against the document that a live server gives.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { External } from "../e2e/external.ts";
import { furnish, OPERATIONS } from "../e2e/operations.ts";
import { EXTERNAL_OPERATIONS } from "../e2e/operations-external.ts";
import { expect, REPOSITORY, test } from "../harness/index.ts";
import { Receiver } from "../harness/receiver.ts";

const HERE = join(REPOSITORY, "tests/schema");
const SEED = process.env.FUZZ_SEED ?? "0";
const EXAMPLES = 20 * Number(process.env.FUZZ_SCALE ?? 1);
/** Each ends the login that it is called with. */
const SIGNING_OUT = ["POST /api/auth/logout", "DELETE /api/me/logins/{id}"];

const naming = (option: string) => SIGNING_OUT.flatMap((name) => [option, name]);
const RUNS = {
  "each operation alone": ["--phases=examples,coverage,fuzzing", ...naming("--exclude-name")],
  "operations in sequence": ["--phases=stateful", ...naming("--exclude-name")],
  "signing out": naming("--include-name"),
};

for (const [title, selection] of Object.entries(RUNS)) {
  test(title, async ({ startServer }) => {
    const server = await startServer({
      env: {
        // Hundreds of instances start. With no agent installed, they are all shells.
        AGENTWIRE_TOOLS_DIR: mkdtempSync(join(tmpdir(), "tools-")),
        AGENTWIRE_AUTH__ACCESS_TOKEN_SECONDS: "86400",
        // So that hooks.py can give each call an address, and the sign-in limits hide no route.
        AGENTWIRE_SERVER__TRUSTED_PROXIES: "127.0.0.1",
      },
    });
    const world = await furnish(server, await server.createUser({ admin: true }));
    const { registration } = await External.register(server, world.owner, { heartbeat_seconds: 3600 });
    const { url: receiver } = await new Receiver().listen();
    const calls = Object.entries(OPERATIONS).map(([name, { call }]) => {
      const { id, second, json } = call?.(world) ?? {};
      // The caller must not disable itself.
      const subject = id === world.owner.id ? world.colleague : id;
      return [name, { ids: [name in EXTERNAL_OPERATIONS ? registration.id : subject, second], json }];
    });
    const expires_at = new Date(Date.now() + 86_400_000);
    const fields = { gate_key: registration.gate_key, expires_at, git_url: receiver };
    const scene = { calls: Object.fromEntries(calls), fields, receiver };

    const schemathesis = spawn(
      join(REPOSITORY, "target/schemathesis/bin/schemathesis"),
      [
        ...["run", `${server.url}/api/openapi.json`, "--checks=all", "--continue-on-failure", "--no-shrink"],
        ...[`--seed=${SEED}`, `--max-examples=${EXAMPLES}`, `--header=Authorization: Bearer ${world.owner.token}`],
        ...selection,
      ],
      {
        cwd: server.dir,
        env: {
          SCHEMATHESIS_HOOKS: join(HERE, "hooks.py"),
          SCENE: JSON.stringify(scene),
          PYTHONDONTWRITEBYTECODE: "1",
          COLUMNS: "200",
        },
        stdio: "inherit",
      },
    );
    const [code] = await once(schemathesis, "exit");
    expect.soft(server.log.match(/^.*(ERROR|panicked).*$/gm) ?? []).toEqual([]);
    expect(code).toBe(0);
  });
}

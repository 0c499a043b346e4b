import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, REPOSITORY } from "../harness/index.ts";
import { sql, test } from "../harness/postgres.ts";
import { backUp, CONTENTS, expectSecret, restore, sh, storeSecret } from "./backups.ts";

/** `scripts/setup postgres` installs it. */
const NEWER_POSTGRES = join(REPOSITORY, "target/postgres");

test("the private database moves to an external one, row for row, while agents go on", async ({
  postgres,
  startServer,
  createServer,
}) => {
  const server = await startServer();
  const admin = await server.admin();
  await storeSecret(admin);
  const { instance } = await admin.shell();
  const { id } = await admin.ask({ session: instance.id, details: { odd: "\u0000 \\N\t\n\\. ü" } });
  await admin.decide((await admin.ask()).id, "deny");
  // A role that owns its database and has no other right, as a hosted Postgres gives.
  postgres.run("CREATE ROLE plain LOGIN");
  postgres.run("CREATE DATABASE agentwire OWNER plain");
  const url = postgres.url.replace("tester", "plain").replace(/postgres$/, "agentwire");

  await server.kill("SIGTERM");
  const archive = await backUp(server, "--database-only");
  server.env.DATABASE_URL = url;
  sh("mv secret.key right.key; echo another >secret.key", join(server.dataDir, "server"));
  expect((await server.run(["restore", archive, "--database-only"])).stderr).toContain("another key");
  sh("mv right.key secret.key", join(server.dataDir, "server"));
  await restore(server, archive, "--database-only");
  expect((await server.run(["restore", archive, "--database-only"])).stderr).toContain("database is not empty");
  const copied = execFileSync("psql", [url, "-XAtc", CONTENTS], { encoding: "utf8" });
  expect(copied.trim()).toBe(sql(server, CONTENTS));

  await server.start();
  await expectSecret(server, admin);
  expect((await admin.instance(instance.id)).status).toBe("running");
  expect((await admin.decide(id, "allow")).granted).toBe(true);
  expect(sql(server, `SELECT status FROM permission_requests WHERE id = '${id}'`)).toBe("pending");

  await test.step("and a backup of the external one makes a private one again", async () => {
    const fresh = createServer();
    await restore(fresh, await backUp(server));
    await expectSecret(await fresh.start(), admin);
    expect(sql(fresh, `SELECT status FROM permission_requests WHERE id = '${id}'`)).toBe("granted");
  });

  await test.step("a backup without the variable does not take the private one that was left", async () => {
    delete server.env.DATABASE_URL;
    const refused = await server.run(["backup", join(server.dir, "stale.tar.gz")]);
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("last ran on an external database") });
    await server.kill("SIGTERM");
    await server.start();
    expect(await server.run(["backup", join(server.dir, "private.tar.gz")])).toMatchObject({ code: 0 });
  });
});

test("the private database moves to a newer Postgres @long", async ({ startServer }) => {
  expect(existsSync(NEWER_POSTGRES), "run scripts/setup postgres").toBe(true);
  // The server's account may be unable to reach the checkout.
  const prefix = mkdtempSync(join(tmpdir(), "newer-"));
  execFileSync("mount", ["--bind", NEWER_POSTGRES, prefix]);
  const server = await startServer();
  const admin = await server.admin();
  await storeSecret(admin);
  const { id } = await admin.ask();
  const major = () => Number.parseInt(sql(server, "SHOW server_version"), 10);
  const before = major();

  await server.run(["shutdown"]);
  const archive = await backUp(server, "--database-only");
  server.env.AGENTWIRE_DATABASE__BIN_DIR = join(prefix, "bin");
  expect((await server.failToStart()).stderr).toMatch(new RegExp(`Postgres ${before} made.*--database-only`));
  renameSync(join(server.dataDir, "server/postgres"), join(server.dataDir, "server/postgres.old"));
  await restore(server, archive, "--database-only");

  await server.start();
  expect(major()).toBeGreaterThan(before);
  await expectSecret(server, admin);
  expect((await admin.decide(id, "allow")).granted).toBe(true);
});

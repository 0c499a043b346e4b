// `init`, `migrate-config` and `doctor`, which work on the server's own machine.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { expect, REPOSITORY, TOOLS_DIR } from "../harness/index.ts";
import { type Laptop, test } from "./cli.ts";

const example = (name: string) =>
  readFileSync(join(REPOSITORY, `crates/recipe/tests/recipe/cases/${name}.yaml`), "utf8");
const read = (file: string) => readFileSync(file, "utf8");

/** Gives the machine a data directory, and a `tools_dir` with the pinned Claude Code alone. */
function furnish(machine: Laptop): string {
  const bin = join(machine.home, "tools/node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(join(TOOLS_DIR, "node_modules/.bin/claude"), join(bin, "claude"));
  machine.env.AGENTWIRE_TOOLS_DIR = join(machine.home, "tools");
  machine.env.AGENTWIRE_DATA_DIR = join(machine.home, "data");
  return bin;
}

function expectFindings(report: string, ...findings: RegExp[]): void {
  for (const finding of findings) expect(report).toMatch(new RegExp(`^${finding.source}`, "m"));
}

test("init asks for the agent, or works with flags alone, and a server starts from its file", async ({
  laptop,
  startServer,
}) => {
  furnish(laptop);
  const pty = laptop.open(["init"]);
  await pty.shows(/1\. claude +Claude Code +\d[\d.]+\n +2\. codex +Codex +not installed/);
  await pty.answer("[claude]", "nine");
  await pty.answer("Type one of those", "2");
  expect(await pty.ended()).toBe(0);
  expect(pty.text).toContain("run `agentwire agents install codex`");
  const first = read(laptop.configFile);
  expect(first).toMatch(/^# [\s\S]*\n {2}type: codex\n/);

  await laptop.refuses(["init"], /exists; .*--force/);
  await laptop.refuses(["init", "--force", "--agent", "clod"], /choose from: auto, claude/);
  await laptop.refuses(["init", "--force", "--public-url", "x\nagent: {}"], /server\.public_url/);
  expect(await laptop.json(["init", "--force", "-a", "claude", "--mode", "restricted"])).toMatchObject({
    installed: true,
  });
  expect(read(`${laptop.configFile}.backup`)).toBe(first);
  expect(await laptop.json(["migrate-config"])).toMatchObject({ changed: false });

  const server = await startServer({ config: read(laptop.configFile) });
  const preview = await (await server.admin()).send("POST", "/api/instances/preview", { json: {} });
  expect(preview.json).toMatchObject({ agent_type: "claude", mode: "restricted" });
  expect(server.log).not.toContain("config.yaml");
});

test("migrate-config keeps what is there, makes a backup, and changes nothing the second time", async ({ laptop }) => {
  await laptop.refuses(["migrate-config"], /no config\.yaml.*agentwire init/);
  const [old, backup] = [example("command-only"), `${laptop.configFile}.backup`];
  laptop.configure(old);
  chmodSync(laptop.configFile, 0o640);
  writeFileSync(backup, "an earlier backup");
  expect(await laptop.json(["migrate-config", "--dry-run"])).toMatchObject({
    changed: false,
    added: { type: "claude" },
  });
  expect(read(laptop.configFile)).toBe(old);

  const changes = await laptop.run(["migrate-config"]);
  for (const line of ["agent.type: claude", "agent.claude.permissions.mode: bypass", "A repeated key is an error"]) {
    expect(changes).toContain(line);
  }
  const migrated = read(laptop.configFile);
  expect(migrated.slice(0, old.length + 15)).toBe(`${old}  type: claude\n`);
  expect(await laptop.run(["migrate-config"])).toMatch(/needs no change\.$/);
  expect([laptop.configFile, backup, `${backup}.1`].map(read)).toEqual([migrated, old, "an earlier backup"]);
  expect([laptop.configFile, backup].map((file) => statSync(file).mode & 0o777)).toEqual([0o640, 0o640]);

  laptop.configure(example("short-fallback-keys"));
  expect(await laptop.pipe(["migrate-config"])).toMatchObject({
    stdout: expect.stringMatching(/no change/),
    stderr: "",
  });
  laptop.configure(example("appended-twice"));
  await laptop.refuses(["migrate-config"], /`agent` is given twice, at line 2 and at line 4/);
  expect(read(laptop.configFile)).toBe(example("appended-twice"));
});

test("doctor passes a sound machine, changes nothing, and warns of what could be better", async ({ laptop }) => {
  furnish(laptop);
  laptop.configure(`${example("command-only")}sandbx: {}\n`);
  laptop.env.AGENTWIRE_SERVER__HOST = "0.0.0.0";
  expectFindings(
    await laptop.run(["doctor"]),
    /warn +config +.*run `agentwire migrate-config`/,
    /warn +config +.*`sandbx`.*nearest is `sandbox`/,
    /warn +config +the mode is `bypass` for claude/,
    /ok +boundary +.*bubblewrap/,
    /ok +database +Postgres is installed/,
    /ok +claude +Claude Code \d/,
    /- +codex +.*agentwire agents install codex/,
    /- +server +not running/,
    /warn +tls +self-signed.*tls\.acme/,
    /warn +public URL +.*set server\.public_url/,
    /warn +push +phones need a certificate/,
    /Failures: 0/,
  );
  expect(existsSync(join(laptop.home, "data"))).toBe(false);
});

test("doctor names each failure with its cure, and exits with 1", async ({ laptop }) => {
  const bin = furnish(laptop);
  writeFileSync(join(bin, "gemini"), "#!/bin/sh\necho 'no such module' >&2; exit 1", { mode: 0o755 });
  writeFileSync(join(bin, "opencode"), "#!/bin/sh\necho 0.0.1", { mode: 0o755 });
  const request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=other.invalid -days 3";
  execFileSync("openssl", request.split(" "), { cwd: laptop.home, stdio: "pipe" });
  const squatter = createServer().listen(0, "127.0.0.1");
  await once(squatter, "listening");
  const { port } = squatter.address() as AddressInfo;
  const tls = "tls: {cert_file: ~/cert.pem, key_file: ~/key.pem}";
  laptop.configure(`agent: {type: codex}\n${tls}\nserver: {port: ${port}, public_url: "http://agents.invalid"}`);
  laptop.env.DATABASE_URL = `postgres://me:secret@localhost/agents?host=${laptop.home}`;

  const report = await laptop.run(["doctor"], 1).finally(() => squatter.close());
  expectFindings(
    report,
    /FAIL +database +cannot reach.*correct DATABASE_URL/,
    /FAIL +codex +.*not installed; run `agentwire agents install codex`/,
    /FAIL +gemini +.*does not run \(no such module\); run/,
    /warn +opencode +OpenCode 0\.0\.1 is untested/,
    /FAIL +server +something else listens.*change server\.port/,
    /FAIL +tls +tls\.cert_file is not for agents\.invalid/,
    /FAIL +public URL +.*use https/,
    /warn +push +browsers need https/,
  );
  expect(report).not.toContain("secret");

  laptop.configure(tls);
  expectFindings(await laptop.run(["doctor"], 1), /warn +tls +tls\.cert_file expires on .*renew it/);
  laptop.configure(example("appended-twice"));
  expect(await laptop.json(["doctor"], 1)).toEqual({
    ok: false,
    checks: [{ check: "config", status: "fail", message: expect.stringContaining("given twice") }],
  });
});

test("doctor finds a running server and its database", async ({ laptop, server }) => {
  furnish(laptop);
  expectFindings(
    await laptop.run(["doctor", "--data-dir", server.dataDir]),
    /ok +database +Postgres \d+\S*: the schema is current, private/,
    new RegExp(`ok +server +running, and ready at ${server.url}`),
    /ok +tls +plain HTTP, on loopback/,
  );
});

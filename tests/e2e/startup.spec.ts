import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { createServer as createListener } from "node:net";
import { join } from "node:path";
import { expect, expectProblem, ok, processes, type Server, test, until } from "../harness/index.ts";

/** Log lines start with a time; the reason for not starting is the only other line. */
async function expectOneLineRefusal(server: Server, ...parts: (string | RegExp)[]): Promise<void> {
  const { code, stdout, stderr } = await server.failToStart();
  const lines = stderr.split("\n").filter((line) => line && !/^\d{4}-\d\d-\d\dT\S+ +(INFO|WARN)/.test(line));
  expect({ code, stdout, lines }).toEqual({ code: 1, stdout: "", lines: [expect.any(String)] });
  for (const part of parts) expect(lines[0]).toMatch(part);
}

function postmasterOf(server: Server): number {
  const directory = join(server.dataDir, "server/postgres");
  const pidFile = readdirSync(directory, { recursive: true, encoding: "utf8" }).find((name) =>
    name.endsWith("postmaster.pid"),
  );
  return Number.parseInt(readFileSync(join(directory, pidFile ?? "postmaster.pid"), "utf8"), 10);
}

test("a port in use is one line with the cure, and nothing is left running", async ({ createServer }) => {
  const listener = createListener().listen(8765, "127.0.0.2");
  await once(listener, "listening");
  const before = processes();
  try {
    await expectOneLineRefusal(createServer({ listen: "127.0.0.2:8765" }), "127.0.0.2:8765", /in use/, "--listen");
  } finally {
    listener.close();
  }
  await expect.poll(() => processes().filter((row) => !before.includes(row) && /aw-/.test(row))).toEqual([]);
});

test("a database that cannot be reached is one line, without its password", async ({ createServer }) => {
  for (const url of ["postgres://app:hunter2@127.0.0.1:1/app", "app:hunter2 is not a URL"]) {
    const server = createServer({ env: { DATABASE_URL: url } });
    await expectOneLineRefusal(server, "DATABASE_URL");
    expect(server.log).not.toContain("hunter2");
  }
});

const BAD_SETTINGS = [
  { name: "a value of the wrong type", config: "server:\n  port: many\n", says: ["config.yaml", /line 2|:2\b/] },
  { name: "broken YAML", config: "server: [\n", says: ["config.yaml"] },
  { name: "a repeated key", config: "server:\n  port: 1\n  port: 2\n", says: ["config.yaml", "port"] },
  { name: "a bad variable", env: { AGENTWIRE_SANDBOX__HOST_PORTS: "80,x" }, says: [/host_ports/i] },
  { name: "a public URL that is none", env: { AGENTWIRE_SERVER__PUBLIC_URL: "example" }, says: [/public_url/i] },
  { name: "half a certificate", config: "tls:\n  cert_file: cert.pem\n", says: ["key_file"] },
  { name: "no Postgres", config: "database:\n  bin_dir: /nonexistent\n", says: ["/nonexistent", "database.bin_dir"] },
  { name: "a short admin password", env: { AGENTWIRE_ADMIN_PASSWORD: "short" }, says: ["AGENTWIRE_ADMIN_PASSWORD"] },
];

for (const { name, says, ...options } of BAD_SETTINGS) {
  test(`${name} is one line that names it`, ({ createServer }) => expectOneLineRefusal(createServer(options), ...says));
}

test("the environment beats the file, and an unknown key is a warning", async ({ startServer }) => {
  const server = await startServer({
    config: "auth:\n  access_token_seconds: 111\nsandbox:\n  offline: true\n  host_prots: [1]\n",
    env: { AGENTWIRE_AUTH__ACCESS_TOKEN_SECONDS: "222" },
  });
  const admin = await server.admin();
  const body = { email: admin.email, password: admin.password };
  expect((await ok(admin.api.POST("/api/auth/login", { body }))).expires_in).toBe(222);
  expect((await ok(admin.api.GET("/api/system"))).boundary.network).toBe("offline");
  expect(server.log).toMatch(/WARN.*host_prots.*host_ports/);
});

test("a missing agent is named with the cure, and shells still work", async ({ createServer }) => {
  const admin = await (await createServer({ env: { AGENTWIRE_TOOLS_DIR: undefined } }).start()).admin();
  const cure = "agentwire agents install claude";

  const { items } = await ok(admin.api.GET("/api/agents"));
  expect(items[0]).toMatchObject({
    agent_type: "claude",
    available: false,
    status_message: expect.stringContaining(cure),
  });
  const refusal = await admin.send("POST", "/api/instances", { json: { agent_type: "claude" } });
  expectProblem(refusal, [409, 422], new RegExp(cure));
  expect((await ok(admin.api.GET("/api/instances"))).items).toEqual([]);
  expect(await (await admin.shell()).run("echo fine; exit 3")).toEqual({ output: "fine\n", code: 3 });
});

test("a second server on the same data is refused, and the first goes on", async ({ server }) => {
  const { code, stderr } = await server.run(["serve", "--listen", "127.0.0.1:0"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/another server.*--data-dir/);
  expect((await server.client().send("GET", "/readyz")).status).toBe(200);
});

test("a data directory that cannot be made is one line that names it", async ({ createServer }) => {
  const blocked = createServer({ runAs: "user", dataDir: "locked/data" });
  mkdirSync(join(blocked.dir, "locked"), { mode: 0o700 });
  await expectOneLineRefusal(blocked, blocked.dataDir);
});

test("a killed private database comes back with its data", async ({ startServer }) => {
  const server = await startServer();
  const admin = await server.admin();
  const events = await admin.events();
  const { id } = await admin.ask();
  await expect.poll(() => events.pending).toEqual(new Set([id]));

  const postmaster = postmasterOf(server);
  process.kill(postmaster, "SIGKILL");
  await until("the new database", async () => {
    const { status } = await admin.send("GET", "/readyz");
    return status === 200 && postmasterOf(server) !== postmaster;
  });
  expect((await admin.decide(id, "allow")).granted).toBe(true);
  await expect.poll(() => events.pending).toEqual(new Set());

  await server.kill();
  process.kill(postmasterOf(server), "SIGKILL");
  await server.start();
  expect((await admin.send("GET", `/api/permissions/${id}`)).json.granted).toBe(true);
});

for (const runAs of ["root", "user"] as const) {
  test(`as ${runAs}, a long data path works, and shutdown leaves no process`, async ({ startServer }) => {
    const pidOf = (row: string) => row.split(" ")[0];
    const before = processes().map(pidOf);
    const server = await startServer({ runAs, dataDir: `a folder's ${"long name ".repeat(12)}/data` });
    const admin = await server.admin();
    const shell = await admin.shell();
    expect((await shell.run("echo kept > ~/note; setsid sleep 987 &>/dev/null &")).code).toBe(0);
    await until("the detached child", () => processes().some((row) => row.endsWith("sleep 987")));

    expect(await server.run(["shutdown"])).toMatchObject({ code: 0 });
    // The shared server's database and the browser, which outlast a test, start children when they like.
    const left = () => processes().filter((row) => !before.includes(pidOf(row)) && !/postgres: |chrom/.test(row));
    // slirp4netns ends only once the kernel has torn down its device, a moment later.
    expect(left().filter((row) => !row.includes("slirp4netns"))).toEqual([]);
    await expect.poll(left).toEqual([]);
    expect(await server.run(["shutdown"])).toMatchObject({ code: 0 });

    await server.start();
    await admin.waitForInstance(shell.instance.id, { status: "stopped" });
    expect((await (await admin.shell()).run("cat ~/note")).output).toBe("kept\n");
  });
}

// The image under `docker run` with default flags: the main job, the wall between users, and its life as a container.
import { readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectTo, onHost, outputOf } from "../e2e/isolation/machine.ts";
import { bash, expect, ok, REPOSITORY, type ScriptedModel, type User, until } from "../harness/index.ts";
import { allowAndDeny, expectPortal, mainJob } from "./deployment.ts";
import { Container, compose, DATA_DIR, docker, homeOf, inspect, logOf, settingsFor, waitForHealth } from "./docker.ts";
import { test } from "./docker-fixtures.ts";

const DENIED = /Permission denied|EACCES|not permitted/;
const CLUSTER = `${DATA_DIR}/server/postgres`;

test("the main job runs, with no privilege beyond Docker's defaults", async ({ container, model }) => {
  const extras = "{{.HostConfig.Privileged}} {{.HostConfig.CapAdd}} {{.HostConfig.SecurityOpt}} {{len .Mounts}}";
  expect(await inspect(container.id, extras)).toBe("false [] [] 1");
  expect(await container.exec("grep ^Seccomp: /proc/1/status")).toMatch(/2$/);
  const { boundary } = await ok((await container.admin()).api.GET("/api/system"));
  expect(boundary).toMatchObject({ own_uid: true, sandboxed: false, network: "shared" });

  await expectPortal(container);
  const user = await container.createUser();
  await mainJob(user, model);
  await user.stopInstances();
});

test("with no settings it prints a set-up link, and has no account", async () => {
  const container = await Container.run("bare", {});
  expect(await logOf(container.id)).toMatch(/^Create the first admin: https:\/\/localhost:8765\/setup#\S+$/m);
  await expect(container.admin()).rejects.toThrow(/401/);
  await docker("rm", "--force", container.id);
});

test("a user reaches nothing of another user's, or of the server's", async ({ container }) => {
  const [a, b] = [await container.createUser(), await container.createUser()];
  const [shell, shellOfB] = await Promise.all([a.shell(), b.shell()]);
  const pid = await outputOf(shellOfB.run("echo private | tee ~/diary >$TMPDIR/draft; echo $$"));
  const draft = await outputOf(shellOfB.run("echo $TMPDIR/draft"));
  const server = await container.exec("pgrep -u agentwire -f '^agentwire serve'");
  for (const script of [
    `cat ${homeOf(b)}/diary`,
    `chmod 644 ${homeOf(b)}/diary`,
    `cat ${draft}`,
    `ls ${DATA_DIR}/homes`,
    `cat ${DATA_DIR}/server/secret.key`,
    connectTo(`${CLUSTER}/.s.PGSQL.5432`),
    `kill -CONT ${pid}`,
    `kill -CONT ${server}`,
    // It holds the server's variables.
    "cat /proc/1/environ",
    "touch /opt/agentwire/tools /usr/local/lib/agentwire/hook",
    "chmod 644 /etc/claude-code/managed-settings.json /etc/codex/requirements.toml",
    "touch /etc/claude-code/new && rm /etc/claude-code/new",
  ]) {
    // For root it works, so the refusal is not a slip in the script.
    await container.exec(script);
    const { output, code } = await shell.run(script);
    expect(code, script).not.toBe(0);
    expect(output, script).toMatch(DENIED);
  }
  await outputOf(shellOfB.run(`grep -q AGENTWIRE_TOKEN /proc/${pid}/environ`));
  for (const victim of [pid, server]) expect((await shell.run(`cat /proc/${victim}/environ`)).output).toMatch(DENIED);
  expect((await a.send("GET", `/api/instances/${shellOfB.instance.id}`)).status).toBe(404);
  expect((await a.handshake(`/api/instances/${shellOfB.instance.id}/terminal`)).status).toBe(404);
  await Promise.all([a.stopInstances(), b.stopInstances()]);
});

test("the isolation check finds open only what the manual says is shared", async ({ container }) => {
  const { api } = await container.admin();
  const { boundary } = await ok(api.GET("/api/system"));
  const { crossings } = await ok(api.POST("/api/system/isolation"));
  const notHeld = crossings.filter(({ result }) => result !== "held");
  const ifOld = ["Connect to their abstract socket", "Signal it", "Signal it"];
  expect(notHeld.map(({ attempt, result }) => `${result}: ${attempt}`).sort()).toEqual(
    [
      ...["Start more processes than allowed", "Take more memory than allowed", "Read their command lines"],
      ...["Connect to their port", "Connect to a loopback port", "Find a route to link-local addresses"],
      ...["Change a gate file's mode", "Open its terminal"],
      ...(boundary.landlock_abi < 6 ? ifOld : []),
    ]
      .map((attempt) => `open: ${attempt}`)
      .sort(),
  );
  expect(await container.exec("agentwire doctor")).not.toContain("FAIL");
});

test("a user can build software, and has an account for the programs that ask", async ({ container }) => {
  const user = await container.createUser();
  const shell = await user.shell();
  const script = `set -e; cd $(mktemp -d)
    echo 'int main() { __builtin_puts("C++"); }' >a.cc; make -s a; ./a
    python3 -m venv env; env/bin/python -c 'import multiprocessing as m; print(m.Manager().list([6 * 7]))'
    echo '{"name": "app", "version": "1.0.0", "scripts": {"test": "node test.js"}}' >package.json
    echo 'console.log(require("os").userInfo().homedir)' >test.js
    npm install --offline --silent; npm test --silent
    git init -q; git add a.cc; git -c user.name=A -c user.email=a@example.com commit -qm first; git log --format=%s
    ssh -G example.com | grep '^userknownhostsfile' | cut -d' ' -f2; id -un; id -gn
    bash -lc 'command -v claude'`;
  expect((await outputOf(shell.run(script))).split("\n")).toEqual([
    ...["C++", "[42]", homeOf(user), "first", `${homeOf(user)}/.ssh/known_hosts`, "agent", "agent"],
    "/opt/agentwire/tools/node_modules/.bin/claude",
  ]);
  await user.stopInstances();
});

test("orphans are reaped", async ({ container }) => {
  const orphan = await container.exec("sleep 600 >/dev/null 2>&1 & echo $!");
  expect(await container.exec(`ps -o ppid= -p ${orphan}; kill ${orphan}`)).toBe("1");
  await expect.poll(() => container.exec(`ps -o state= -p ${orphan} || true`)).toBe("");
});

test("the health check follows the server, behind a proxy's sub-path too", async () => {
  const behindProxy = [
    "AGENTWIRE_SERVER__TRUSTED_PROXIES=10.0.0.1",
    "AGENTWIRE_SERVER__PUBLIC_URL=https://a.example/b",
  ];
  const settings = [...behindProxy, "AGENTWIRE_SERVER__PORT=9000"].flatMap((setting) => ["--env", setting]);
  const sooner = ["--health-interval=1s", "--health-timeout=2s"];
  const id = await docker("run", "--detach", ...sooner, ...settings, "agentwire");
  await waitForHealth(id, "healthy");
  for (const [signal, health] of [
    ["STOP", "unhealthy"],
    ["CONT", "healthy"],
  ] as const) {
    await docker("exec", id, "pkill", `-${signal}`, "--parent", "1", "--full", "^agentwire serve");
    await waitForHealth(id, health);
  }
  await docker("rm", "--force", "--volumes", id);
});

/** Restarts an agent that its container took with it, and checks that the conversation goes on. */
async function expectResumes(container: Container, before: User, id: string, model: ScriptedModel) {
  const user = await container.signIn(before.email, before.password);
  await until("its end to be known", async () => ["stopped", "error"].includes((await user.instance(id)).status));
  expect((await ok(user.api.GET("/api/permissions", { params: { query: { status: "pending" } } }))).items).toEqual([]);
  await user.act(id, "restart");
  await user.waitForInstance(id, { status: "running" });
  const play = model.script([{ text: "Still here." }]);
  await user.waitForTurn(id, (await user.prompt(id, play.prompt)).turn);
  expect(JSON.stringify(play.requests[0]?.body)).toContain("not before review");
  await allowAndDeny(user, id, model);
  return user;
}

test("a container that is stopped, or killed, and replaced brings its agents back resumable", async ({ model }) => {
  const first = await Container.run("replaced", settingsFor(model));
  const user = await first.createUser();
  const id = await mainJob(user, model);
  await outputOf((await user.shell()).run("echo kept >~/note"));
  await user.prompt(id, model.script([bash("touch never")]).prompt);
  await user.pendingRequest(id);

  // The long limit keeps a slow machine from failing this: the exit code shows that nothing had to be killed.
  await docker("stop", "--time", "120", first.id);
  expect(await inspect(first.id, "{{.State.ExitCode}}")).toBe("0");
  const log = readFileSync(join(first.volume, "server/postgres.log"), "utf8");
  expect(log.trim().split("\n").at(-1)).toContain("database system is shut down");
  await docker("rm", first.id);

  const second = await Container.run("replaced", settingsFor(model));
  await expectResumes(second, user, id, model);
  await docker("rm", "--force", second.id);

  const third = await Container.run("replaced", settingsFor(model));
  const again = await expectResumes(third, user, id, model);
  expect(await outputOf((await again.shell()).run("cat ~/note"))).toBe("kept");
  await docker("rm", "--force", third.id);
});

test("the compose file wants a password, and then runs the main job on its own Postgres", async ({ model }) => {
  const [variables, override] = [join(tmpdir(), "compose.env"), join(tmpdir(), "compose.json")];
  writeFileSync(override, JSON.stringify({ services: { agentwire: { environment: settingsFor(model) } } }));
  const files = ["--file", join(REPOSITORY, "deploy/compose.yaml"), "--file", override, "--env-file", variables];
  const up = async () => {
    await compose(...files, "up", "--detach", "--no-build", "--pull=never");
    return Container.of("agentwire-agentwire-1");
  };
  writeFileSync(variables, "");
  await expect(up()).rejects.toThrow(/POSTGRES_PASSWORD.*choose one/);

  writeFileSync(variables, "POSTGRES_PASSWORD='any/thing@all:#?'\n");
  const container = await up();
  const user = await container.createUser();
  const id = await mainJob(user, model);
  expect(await container.exec(`ls ${DATA_DIR}/server`)).not.toContain("postgres");
  const shell = await user.shell();
  const attempt = await shell.run(
    "env | grep -c PGPASSWORD; psql --no-password -h postgres -U agentwire -c 'select 1'",
  );
  expect(attempt.output).toMatch(/^0\n.*no password supplied/s);

  await compose(...files, "down");
  await expectResumes(await up(), user, id, model);
  await compose(...files, "down", "--volumes");
});

test("an agent uses the toolchains of an extended image", async ({ model }) => {
  const container = await Container.run("extended", settingsFor(model), [], "agentwire-team");
  const user = await container.createUser();
  const program = `#[link(name = "sqlite3")] unsafe extern "C" { safe fn sqlite3_libversion_number() -> i32; }
    fn main() { println!("SQLite {}", sqlite3_libversion_number() / 1_000_000); }`;
  const play = model.script([bash(`cargo new -q app && cd app && echo '${program}' >src/main.rs && cargo run -q`)]);
  const { id } = await user.startInstance({ agent_type: "claude", prompt: play.prompt });
  await user.decide((await user.pendingRequest(id)).id, "allow");
  expect(await user.waitForTurn(id, 1)).toMatchObject({ gate: "enforced" });
  expect(play.results).toMatchObject([{ isError: false, text: expect.stringContaining("SQLite 3") }]);
  await docker("rm", "--force", container.id);
});

test("with namespaces allowed, the same image takes the stronger boundary", async ({ model }) => {
  const allowed = ["seccomp", "systempaths", "apparmor"].flatMap((name) => ["--security-opt", `${name}=unconfined`]);
  // In the box, with the mode that most hosts give it.
  const tun = join(tmpdir(), "tun");
  await outputOf(onHost(`rm -f ${tun}; mknod -m 666 ${tun} c 10 200`));
  const container = await Container.run("stronger", settingsFor(model), [
    ...allowed,
    "--device",
    `${tun}:/dev/net/tun`,
  ]);
  const { boundary } = await ok((await container.admin()).api.GET("/api/system"));
  expect(boundary).toMatchObject({ own_uid: true, sandboxed: true, network: "private" });
  await mainJob(await container.createUser(), model);
  await docker("rm", "--force", container.id);
});

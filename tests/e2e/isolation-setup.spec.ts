// The boundary on awkward machines and with awkward settings.
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, expectProblem, ORDINARY_USER, test } from "../harness/index.ts";
import {
  expectWalledOff,
  fetchUrl,
  localService,
  loopbackResolver,
  machineWith,
  OUTSIDE,
  onHost,
  outputOf,
  outsideWorld,
  without,
} from "./isolation/machine.ts";
import { boundaryOf } from "./isolation/rows.ts";

function write(path: string, content: string, mode = 0o644): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}

test("as root, the data, the binary, Node, the tools and a mount may lie under a closed directory", async ({
  createServer,
}) => {
  const server = createServer({ copyBinary: true, env: { AGENTWIRE_TOOLS_DIR: undefined } });
  const [prefix, toolchain] = [join(server.home, ".local"), join(server.home, "toolchain")];
  write(join(prefix, "share/secret"), "not Node's");
  write(join(prefix, "lib/node_modules/npm/cli.js"), "#!/usr/bin/env node\nconsole.log(process.execPath)", 0o755);
  await outputOf(onHost(`install -D ${process.execPath} ${prefix}/bin/node`));
  symlinkSync("../lib/node_modules/npm/cli.js", join(prefix, "bin/npm"));
  write(join(toolchain, "bin/compile"), "#!/bin/sh\necho compiled", 0o755);
  Object.assign(server.env, { PATH: `${prefix}/bin:${server.env.PATH}`, AGENTWIRE_SANDBOX__MOUNTS: toolchain });
  for (const path of [server.dir, server.binary]) chmodSync(path, 0o700);

  const shell = await (await (await server.start()).admin()).shell();
  expect(await outputOf(shell.run("npm && compile"))).toBe("/agentwire/node/bin/node\ncompiled");
  expect(await outputOf(shell.run(`ls -A ${server.home}; ls /agentwire/node`))).toBe("toolchain\nbin\nlib");
  expect((await shell.run(`touch ${toolchain}/made`)).output).toMatch(/Read-only/);
  for (const path of [server.dir, server.dataDir]) expect(statSync(path).mode & 0o777).toBe(0o700);

  write(join(server.dataDir, "tools/node_modules/.bin/late"), "#!/bin/sh\necho installed later", 0o755);
  expect(await outputOf(shell.run("late"))).toBe("installed later");
});

test("root that may not mount needs a data directory that others can get to", async ({ createServer }) => {
  const server = createServer({ prefix: ["setpriv", "--bounding-set", "-sys_admin"] });
  chmodSync(server.dir, 0o700);
  expect((await server.failToStart()).stderr).toMatch(/other accounts cannot reach .* choose a data directory/);
  chmodSync(server.dir, 0o755);
  const shell = await (await (await server.start()).admin()).shell();
  expect(await outputOf(shell.run("whoami"))).toBe("agent");
});

test("the data directory and the configuration stay hidden under /usr", async ({ createServer }) => {
  const server = createServer({ runAs: "user" });
  const visible = "/usr/local/src";
  const [data, config] = [`${visible}/data`, `${visible}/etc/config.yaml`];
  write(join(server.dir, "etc/config.yaml"), "{}\n");
  write(join(server.dir, "etc/neighbour"), "harmless");
  // The server's own directory appears under /usr, and its usual paths lead there.
  const moved = createServer({ runAs: "user", prefix: machineWith(`mount --bind ${server.dir} ${visible}`) });
  const movedConfig = join(moved.home, ".agentwire/config.yaml");
  symlinkSync(config, `${movedConfig}.new`);
  renameSync(`${movedConfig}.new`, movedConfig);
  await outputOf(onHost(`install -d -m700 -o ${ORDINARY_USER} ${server.dataDir}; ln -s ${data} ${moved.dataDir}`));

  const user = await (await moved.start()).admin();
  const { id } = await user.startInstance({ session_type: "bare" });
  // As an editor saves it.
  write(join(server.dir, "etc/new"), "{}\n");
  renameSync(join(server.dir, "etc/new"), join(server.dir, "etc/config.yaml"));
  await user.prompt(id, `echo "seen:" $(cd ${visible}; find data etc | sort) $(cat ${visible}/etc/neighbour) ":"end`);
  expect(await user.waitForOutput(id, ":end")).toContain("seen: data etc etc/neighbour harmless :end");
  expect(readdirSync(server.dataDir)).toContain("server");
});

test("settings that would weaken the boundary stop the server with one line", async ({ createServer }) => {
  const server = createServer();
  const usual = { ...server.env };
  for (const [name, value, cause] of [
    ["SANDBOX__MOUNTS", "/no/such/toolchain", /sandbox\.mounts: cannot find \/no\/such\/toolchain/],
    ["SANDBOX__MOUNTS", server.dir, /sandbox\.mounts: .* would show the data directory/],
    ["TOOLS_DIR", join(server.dataDir, "homes"), /tools_dir: .* would show the server's data/],
    ["SANDBOX__HOST_PORTS", "80", /sandbox\.host_ports: 80 cannot be forwarded/],
    ["SANDBOX__FIRST_UID", "0", /sandbox\.first_uid/],
  ] as const) {
    const variable = `AGENTWIRE_${name}`;
    server.env[variable] = value;
    const { code, stderr } = await server.failToStart();
    expect(code).toBe(1);
    expect(stderr.trim().split("\n").at(-1)).toMatch(cause);
    server.env[variable] = usual[variable];
  }
});

test("root follows no link in place of a home, and gives no home to another uid", async ({ startServer }) => {
  const server = await startServer();
  const [a, b] = [await server.createUser(), await server.createUser()];
  const victim = join(server.dir, "victim");
  mkdirSync(victim);
  const asServer = ["setpriv", "--reuid", "agentwire", "--regid", "agentwire", "--clear-groups"];
  const plant = (dir: string) =>
    onHost(`ln -s ${victim} /run/agentwire-stage/${dir}/link`, [...inServersMounts, ...asServer]);
  const inServersMounts = ["nsenter", "--mount", "--target", `${server.pid}`];
  await outputOf(plant("server"));
  for (const dir of ["homes", "runners", "bin", "."]) expect((await plant(dir)).output).toMatch(/Permission denied/);

  symlinkSync(victim, a.home);
  await outputOf(onHost(`install -d -o nobody ${b.home}`));
  await expect(a.shell()).rejects.toThrow(/must be a directory, not a link/);
  await expect(b.shell()).rejects.toThrow(/belongs to uid 65534/);
  expect([statSync(victim).uid, statSync(b.home).uid]).toEqual([0, 65534]);
});

test("offline, a shell reaches its listed port and nothing else", async ({ startServer }) => {
  const [world, listed] = [await outsideWorld(), await localService("listed")];
  try {
    const env = { AGENTWIRE_SANDBOX__OFFLINE: "true", AGENTWIRE_SANDBOX__HOST_PORTS: `${listed.port}` };
    const server = await startServer({ env, prefix: machineWith(loopbackResolver) });
    expect(await boundaryOf(server)).toMatchObject({ network: "offline", limits: [] });
    const shell = await (await server.admin()).shell();
    expect(await outputOf(shell.run(fetchUrl(`http://127.0.0.1:${listed.port}`)))).toBe("listed");
    await expectWalledOff(shell, fetchUrl(`http://${OUTSIDE.address}`), /connect/);
  } finally {
    listed.close();
    await world.close();
  }
});

test("without slirp4netns the network is shared, and the admin is told", async ({ startServer }) => {
  const server = await startServer({ prefix: machineWith(without("slirp4netns")) });
  const limits = [expect.stringMatching(/apt install slirp4netns/)];
  expect(await boundaryOf(server)).toMatchObject({ own_uid: true, sandboxed: true, network: "shared", limits });
});

const NO_NAMESPACES = `file=$(mktemp -p ${tmpdir()}); chmod 755 "$file"
  printf '#!/bin/sh\\necho "bwrap: No permissions to create new namespace" >&2; exit 1' >"$file"
  mount --bind "$file" "$(command -v bwrap)"`;

const NO_LANDLOCK = { AGENTWIRE_SANDBOX__MAX_LANDLOCK_ABI: "0" };

for (const [title, runAs, prefix, cure] of [
  ["is missing", "user", machineWith(without("bwrap")), /apt install bubblewrap/],
  ["and Landlock are missing, as root", "root", machineWith(without("bwrap")), /apt install bubblewrap/],
  ["refuses to work", "user", machineWith(NO_NAMESPACES), /No permissions.*docs\/security\.md/],
] as const) {
  test(`if bubblewrap ${title}, one account works and a second is refused`, async ({ startServer }) => {
    const server = await startServer({ runAs, prefix, env: runAs === "root" ? NO_LANDLOCK : {} });
    expect(await boundaryOf(server)).toMatchObject({
      sandboxed: false,
      limits: expect.arrayContaining([expect.stringMatching(cure)]),
    });
    expect(server.log.split("\n").filter((line) => cure.test(line))).toHaveLength(1);

    const admin = await server.admin();
    const shell = await admin.shell();
    expect(await outputOf(shell.run("touch ~/made && id -u"))).not.toBe("0");
    expect(existsSync(join(admin.home, "made"))).toBe(true);
    expect(await outputOf(shell.run(fetchUrl("$AGENTWIRE_URL/healthz")))).toContain('"status"');

    const second = { email: "b@example.com", name: "User B", password: "password of user B" };
    expectProblem(await admin.send("POST", "/api/users", { json: second }), 409, cure);
  });
}

test("if bubblewrap goes missing under several users, no runner starts", async ({ createServer }) => {
  const server = createServer({ env: NO_LANDLOCK });
  const user = await (await server.start()).createUser();
  await Promise.all([user.shell(), (await server.admin()).shell()]);
  expect((await server.run(["shutdown"])).code).toBe(0);
  await server.kill();

  const programs = join(server.dir, "programs");
  await outputOf(onHost(`mkdir ${programs}; ln -s /usr/bin/* ${programs}; rm ${programs}/bwrap`));
  server.env.PATH = programs;
  await server.start();
  await expect(user.shell()).rejects.toThrow(/one account only.*apt install bubblewrap/);
});

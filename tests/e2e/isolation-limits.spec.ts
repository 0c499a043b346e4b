// Limits on memory and processes, and the addresses that a private network cannot reach.
import { expect, type ServerOptions, test } from "../harness/index.ts";
import {
  expectWalledOff,
  fetchUrl,
  LINK_LOCAL,
  localService,
  machineWith,
  OUTSIDE,
  onHost,
  outputOf,
  outsideWorld,
  ownCgroups,
  without,
} from "./isolation/machine.ts";
import { ROWS } from "./isolation/rows.ts";
import { limit } from "./sharing.ts";

const fill = (megabytes: number) => `dd if=/dev/zero of=/dev/null bs=${megabytes}M count=1 status=none`;
/** Starts processes until it is refused, or has 100, and prints how many. They last `seconds`. */
const spawnUpTo100 = (seconds: number) =>
  `perl -e 'for (; $n < 100; $n++) { defined($child = fork) or last; exec "sleep", ${seconds} unless $child; push @all, $child }
    print $n; ${seconds > 100 ? "" : "kill 9, @all; 1 while wait > 0"}'`;

test("limits hold running and new users, each for themselves, and leave no cgroup", async ({ startServer }) => {
  const server = await startServer();
  const [a, b] = [await server.createUser(), await server.createUser()];
  const admin = await server.admin();
  const limitTeam = async (json: object) =>
    expect((await admin.send("PUT", "/api/team/limits", { json })).status).toBe(204);
  const early = await a.shell();
  expect(await outputOf(early.run(`${fill(300)} && ${spawnUpTo100(60)}`))).toBe("100");
  expect(ownCgroups(server)).toEqual([]);

  await limitTeam({ memory_mb: 256, processes: 64 });
  const late = await b.shell();
  for (const shell of [early, late]) {
    expect((await shell.run(fill(300))).code).toBe(137);
    await outputOf(shell.run(fill(100)));
    expect(Number(await outputOf(shell.run(spawnUpTo100(60))))).toBeLessThan(64);
  }

  await test.step("one who has used them up holds up nobody else, and can still be stopped", async () => {
    early.terminal.type(
      `${spawnUpTo100(1000).replace("\n", " ").replace(/'$/, "; $| = 1; print uc qq(full); sleep'")}\r`,
    );
    await early.terminal.waitForText(/\dFULL/);
    expect(Number(await outputOf(late.run(spawnUpTo100(60))))).toBeGreaterThan(32);
    await expect(a.shell()).rejects.toThrow(/as many processes as are allowed/);
    expect(await a.act(early.instance.id, "stop")).toMatchObject({ status: "stopped" });
    await outputOf((await a.shell()).run("true"));
  });

  await limit(admin, b, { memory_mb: 512 });
  await outputOf(late.run(fill(300)));
  await limitTeam({});
  await limit(admin, b, {});
  expect(ownCgroups(server)).toEqual([]);
  expect(await outputOf(late.run(spawnUpTo100(60)))).toBe("100");

  await limitTeam({ processes: 64 });
  expect(ownCgroups(server)).not.toEqual([]);
  expect((await server.run(["shutdown"])).code).toBe(0);
  expect(ownCgroups(server)).toEqual([]);
});

test("with no limit set, each instance has a ceiling on processes that counts its own alone", async ({ user }) => {
  const [full, beside] = [await user.shell(), await user.shell()];
  const ceiling = Number(await outputOf(full.run("ulimit -Hu")));
  expect(ceiling).toBeLessThanOrEqual(8192);
  expect((await full.run(`ulimit -u ${ceiling + 1}`)).output).toMatch(/not permitted/);

  await outputOf(full.run("for n in {1..60}; do sleep 600 & done"));
  const startedUnder50 = async (shell: typeof full) =>
    Number(await outputOf(shell.run(`(ulimit -u 50; exec ${spawnUpTo100(60)})`)));
  expect(await startedUnder50(full)).toBe(0);
  expect(await startedUnder50(beside)).toBeGreaterThan(40);
  await user.act(full.instance.id, "stop");
});

test("blocked networks are closed but for their exceptions, or else the server does not start", async ({
  createServer,
  startServer,
}) => {
  const env = { AGENTWIRE_SANDBOX__BLOCKED_NETWORKS: "private,192.0.2.0/24" };
  const server = await startServer({ env: { ...env, AGENTWIRE_SANDBOX__ALLOWED_NETWORKS: OUTSIDE.address } });
  const shell = await (await server.admin()).shell();
  const world = await outsideWorld();
  const onThisHost = await localService("a service of the host", "192.0.2.1");
  try {
    expect(await outputOf(shell.run(fetchUrl(OUTSIDE.address)))).toBe(OUTSIDE.greeting);
    await expectWalledOff(shell, fetchUrl(`192.0.2.1:${onThisHost.port}`), /Failed to connect/);
    expect((await shell.run("ip route get 192.168.1.1")).output).toMatch(/No route to host/);
  } finally {
    onThisHost.close();
    await world.close();
  }

  const start = (options: ServerOptions) => createServer(options).failToStart();
  expect((await start({ env, prefix: machineWith(without("slirp4netns")) })).stderr).toMatch(
    /blocked_networks cannot be enforced.*apt install slirp4netns/,
  );
  const offline = { env: { AGENTWIRE_SANDBOX__OFFLINE: "true" }, prefix: machineWith(without("bwrap")) };
  expect((await start(offline)).stderr).toMatch(/offline cannot be enforced.*apt install bubblewrap/);
});

for (const row of ["root", "an ordinary user"] as const) {
  const tag = row === "root" ? "" : " @long";
  test(`link-local addresses are out of reach for good, on a host with no route out (${row})${tag}`, async ({
    startServer,
  }) => {
    expect(await outputOf(onHost("ip route show default"))).toBe("");
    const shell = await (await (await startServer(ROWS[row]())).admin()).shell();
    const world = await outsideWorld();
    try {
      expect(await outputOf(shell.run(fetchUrl(OUTSIDE.address)))).toBe(OUTSIDE.greeting);
      for (const address of [LINK_LOCAL, `[::ffff:${LINK_LOCAL}]`]) {
        await expectWalledOff(shell, fetchUrl(`'http://${address}'`), /Failed to connect/);
      }
      // A socket that is bound to the device passes over the route, and then finds nobody there.
      await outputOf(shell.run(fetchUrl(`--interface tap0 ${OUTSIDE.address}`)));
      expect((await shell.run(fetchUrl(`--interface tap0 --connect-timeout 1 ${LINK_LOCAL}`))).code).not.toBe(0);

      for (const undo of ["route del 169.254.0.0/16", `route add ${LINK_LOCAL} via 10.0.2.2`]) {
        for (const as of ["", "unshare -Ur"]) {
          expect((await shell.run(`${as} ip ${undo}`)).output).toMatch(/Operation not permitted/);
        }
      }
    } finally {
      await world.close();
    }
  });
}

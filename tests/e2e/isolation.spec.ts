// What a user's shell can and cannot reach, in each row of the boundary table.
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { AS_ORDINARY_USER, expect, Server, type Shell, test, type User } from "../harness/index.ts";
import {
  connectTo,
  expectWalledOff,
  fetchUrl,
  localService,
  loopbackResolver,
  machineWith,
  OUTSIDE,
  onHost,
  orderShutdown,
  outputOf,
  outsideWorld,
  pidOf,
  RESOLVER,
  RUNNER,
  sandboxProcesses,
  tunWithMode,
} from "./isolation/machine.ts";
import { boundaryOf, KERNELS, SCOPES } from "./isolation/rows.ts";

const ROWS = [
  { title: "as root", runAs: "root", tun: "600", network: "private" },
  { title: "as an ordinary user", runAs: "user", tun: "666", network: "private" },
  { title: "as an ordinary user without tun", runAs: "user", tun: "600", network: "shared" },
] as const;

const SERVER_SECRET = "only-the-server-knows";
const ABSENT = /No such file|ENOENT/;
const READ_ONLY = /Read-only file system/;
/** The addresses by which slirp4netns offers the host and its resolver. */
const [GATEWAY, NAMESERVER] = ["10.0.2.2", "10.0.2.3"];

const uidOf = (pid: number | string) => Number(/^Uid:\t(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]);

const MATRIX = ROWS.flatMap((row) => KERNELS.map((kernel) => ({ ...row, ...kernel })));

for (const { title, runAs, tun, network, kernel, env, capped } of MATRIX) {
  test.describe(capped ? `${title}, with ${kernel} @long` : title, () => {
    // Controls run with the server's rights: for an ordinary user that is A's own uid, less the sandbox.
    const control = runAs === "user" ? AS_ORDINARY_USER : [];
    let server: Server;
    let listed: Awaited<ReturnType<typeof localService>>;
    let a: User;
    let b: User;
    let shell: Shell;
    let shellOfB: Shell;
    const walledOff = (script: string, reason: RegExp) => expectWalledOff(shell, script, reason, control);

    test.beforeAll(async () => {
      listed = await localService("listed");
      server = new Server({
        runAs,
        // Longer than a socket address can be. The ignored signal and the open file must not reach an instance.
        dataDir: "d".repeat(120),
        prefix: machineWith(tunWithMode(tun), loopbackResolver, "trap '' INT QUIT; exec 9</etc/passwd"),
        env: { ...env, SERVER_SECRET, AGENTWIRE_SANDBOX__HOST_PORTS: `${listed.port}` },
      });
      await server.start();
      [a, b] = [await server.createUser(), await server.createUser()];
      [shell, shellOfB] = await Promise.all([a.shell(), b.shell()]);
    });

    test.afterAll(async () => {
      listed.close();
      await server.dispose();
    });

    test("the admin is told what the boundary is", async () => {
      const boundary = await boundaryOf(server);
      const limits = network === "shared" ? [expect.stringMatching(/share the host's network.*\/dev\/net\/tun/)] : [];
      const asRoot = runAs === "root";
      if (!asRoot) limits.push(expect.stringMatching(/memory and processes .* start the server as root/));
      const landlock_abi = capped ? 2 : expect.any(Number);
      expect(boundary).toEqual({
        pods: false,
        own_uid: asRoot,
        sandboxed: true,
        landlock_abi,
        cgroups: asRoot,
        network,
        limits,
      });
    });

    test("the server, Postgres and the users are not root", async () => {
      const postgres = await outputOf(onHost(`head -qn1 $(find ${server.dataDir}/server -name postmaster.pid)`));
      const uidsOf = (user: User) => [...new Set(sandboxProcesses(user.id).map(({ pid }) => uidOf(pid)))];
      const uids = [uidOf(server.pid), ...uidsOf(a), ...uidsOf(b)];
      expect(uids).toHaveLength(3);
      expect(uids).not.toContain(0);
      expect(uidOf(postgres)).toBe(uids[0]);
      expect(new Set(uids).size).toBe(runAs === "root" ? 3 : 1);
    });

    test("A cannot read B's files", async () => {
      await outputOf(shellOfB.run("echo private >~/diary && echo private >/tmp/draft && cat ~/diary /tmp/draft"));
      await walledOff(`cat ${b.home}/diary`, ABSENT);
      await walledOff(`cat /proc/${pidOf(b.id, /^\S*bash/)}/root/tmp/draft`, ABSENT);
      await outputOf(shell.run("touch ~/own.probe"));
      const search =
        "find / \\( -path /usr -o -path /proc \\) -prune -o \\( -name diary -o -name draft -o -name own.probe \\)";
      expect(await outputOf(shell.run(`${search} -print`))).toBe("/home/agent/own.probe");
    });

    test("A cannot signal B's processes, or those of A's other instance", async () => {
      const sibling = await a.shell();
      for (const [user, victim] of [
        [b, shellOfB],
        [a, sibling],
      ] as const) {
        await outputOf(victim.run("setsid sleep 4242 &"));
        await expect.poll(() => sandboxProcesses(user.id).some(({ args }) => args === "sleep 4242")).toBe(true);
        await walledOff(`kill -CONT ${pidOf(user.id, /^sleep 4242$/)}`, /No such process/);
      }
      await walledOff("pgrep -xf 'sleep 4242'", /^$/);
    });

    test("A cannot see the server's environment", async () => {
      await walledOff(`grep -qs ${SERVER_SECRET} /proc/[0-9]*/environ`, /^$/);
      expect(await outputOf(shell.run("wc -c </proc/1/environ"))).toBe("0");
      const environments = sandboxProcesses(a.id).map(({ pid }) => `/proc/${pid}/environ`);
      expect((await onHost(`grep -ls ${SERVER_SECRET} ${environments.join(" ")}`)).output).toBe("");
    });

    test("A cannot reach the database or the server's files", async () => {
      const socket = await outputOf(onHost(`find ${server.dataDir}/server -type s -name '.s.PGSQL.*'`));
      await walledOff(`cd "$(dirname ${socket})" && ${connectTo(socket.replace(/.*\//, ""))}`, ABSENT);
      await walledOff(`cat ${server.home}/.agentwire/config.yaml`, ABSENT);
      const sockets = await outputOf(shell.run("find / \\( -path /usr -o -path /proc \\) -prune -o -type s -print"));
      for (const found of sockets.split("\n")) expect(found).toMatch(/^\/agentwire\/(run|relay|ports)\//);
    });

    test("A cannot drive A's runner", async () => {
      const socket = await outputOf(onHost(`find ${server.dataDir}/server -type s -name '*${a.id}*'`));
      await walledOff(orderShutdown(socket), ABSENT);
      // Finding the socket would not be enough, and the gate's socket, which A does see, takes no orders.
      expect(await outputOf(onHost(orderShutdown(socket)))).toContain("unauthorized");
      const gate = await outputOf(shell.run("find /agentwire/run -type s | head -1"));
      await outputOf(shell.run(orderShutdown(gate)));
      await walledOff(`kill -CONT ${pidOf(a.id, RUNNER)}`, /No such process/);
      await walledOff("pgrep -f 'agentwire runne[r]$'", /^$/);

      const state = `${server.dataDir}/runners/${a.id}/state`;
      await outputOf(onHost(`touch ${state}/marker`, control));
      await outputOf(onHost(`ls /proc/${pidOf(a.id, RUNNER)}/root/agentwire/state/marker`));
      expect(await outputOf(shell.run("ls -A /agentwire/state"))).toBe("");
      expect((await a.instance(shell.instance.id)).status).toBe("running");
    });

    test("only the home and /tmp can be changed", async () => {
      await outputOf(shell.run("mkdir ~/made /tmp/made"));
      const dirs = "/ /etc /.etc /usr /agentwire /agentwire/run /agentwire/state /agentwire/tools /agentwire/relay";
      for (const dir of dirs.split(" ")) expect((await shell.run(`mkdir ${dir}/made`)).output, dir).toMatch(READ_ONLY);
      for (const change of ["echo >>/etc/passwd", "rm /etc/passwd", "mv /etc /old", "mv /agentwire/run/* /tmp/made"]) {
        expect((await shell.run(change)).output, change).toMatch(READ_ONLY);
      }
      // Nor from a namespace of the user's own making, in which they have every capability.
      await outputOf(shell.run("unshare -Urm mount -t tmpfs none /tmp"));
      for (const undo of ["mount -o remount,bind,rw /agentwire/run", "umount /agentwire/state", "umount /proc"]) {
        expect((await shell.run(`unshare -Urm ${undo}`)).code, undo).not.toBe(0);
      }
    });

    test("the shell inherits nothing", async () => {
      const status = await outputOf(shell.run("cat /proc/$$/status"));
      expect(status).toMatch(/^NoNewPrivs:\t1$/m);
      expect(status).toMatch(/^CapEff:\t0+$/m);
      expect(await outputOf(shell.run("ls /proc/$$/fd | sort -n | xargs"))).toBe("0 1 2 255");
      expect(await outputOf(shell.run("ls /dev/pts"))).toBe("ptmx");
      await walledOff("cat /etc/fstab", ABSENT);
    });

    test("the shell builds and runs a program, which cannot type into the terminal", async () => {
      const script = `cat >/tmp/try.c <<'END'
#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) {
  struct winsize size;
  if (ioctl(0, TIOCGWINSZ, &size) == 0) puts("a terminal");
  if (ioctl(0, TIOCSTI, "#") != 0) printf("typing: %m\\n");
  if (syscall(SYS_keyctl, 0, -4, 0) < 0) printf("keyring: %m\\n");
  long exotic[] = {SYS_bpf, SYS_io_uring_setup, SYS_perf_event_open, SYS_userfaultfd};
  for (int i = 0; i < 4; i++) if (syscall(exotic[i], -1, 0, 0, 0, 0) >= 0 || errno != ENOSYS) printf("%ld: %m\\n", exotic[i]);
}
END
        cc -o /tmp/try /tmp/try.c && /tmp/try`;
      expect(await outputOf(shell.run(script))).toBe(
        "a terminal\ntyping: Operation not permitted\nkeyring: Function not implemented",
      );
    });

    test("everyday tools work", async () => {
      const script = `set -e; whoami; git init -q ~/repository; node -p 'os.userInfo().homedir'; awk 'BEGIN { print 6 * 7 }'
        test -s /etc/ssl/certs/ca-certificates.crt; bash -lc 'command -v claude'`;
      expect(await outputOf(shell.run(script))).toBe(
        "agent\n/home/agent\n42\n/agentwire/tools/node_modules/.bin/claude",
      );
    });

    test("the shell reaches an outside host by name, a listed port and the API", async () => {
      const world = await outsideWorld();
      try {
        expect(await outputOf(shell.run(fetchUrl(`http://${OUTSIDE.name}`)))).toBe(OUTSIDE.greeting);
      } finally {
        await world.close();
      }
      expect(await outputOf(shell.run(fetchUrl(`http://localhost:${listed.port}`)))).toBe("listed");
      expect(await outputOf(shell.run(fetchUrl("$AGENTWIRE_URL/healthz")))).toContain('"status"');
    });

    test(`the host's loopback is ${network === "private" ? "out of reach" : "open, as the admin is told"}`, async () => {
      const [service, byResolver] = [await localService("unlisted"), await localService("unlisted", RESOLVER)];
      const abstract = createServer((client) => client.end()).listen(`\0isolation-${service.port}`);
      const probes = [fetchUrl(`http://127.0.0.1:${service.port}`), connectTo(`\\0isolation-${service.port}`)];
      try {
        if (network === "shared") {
          const [port = "", socket = ""] = probes;
          await outputOf(shell.run(port));
          if ((await boundaryOf(server)).landlock_abi >= SCOPES) await walledOff(socket, /EPERM/);
          else await outputOf(shell.run(socket));
          return;
        }
        for (const probe of probes) await walledOff(probe, /connect|ECONNREFUSED/);
        await outputOf(onHost(fetchUrl(`http://${RESOLVER}:${byResolver.port}`)));
        for (const alias of [`${GATEWAY}:${service.port}`, `${NAMESERVER}:${byResolver.port}`]) {
          expect((await shell.run(fetchUrl(`http://${alias}`))).output, alias).toMatch(/Failed to connect/);
        }
      } finally {
        for (const open of [service, byResolver, abstract]) open.close();
      }
    });
  });
}

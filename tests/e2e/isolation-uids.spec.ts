// Root where namespaces are forbidden, as in a default container: a uid for each user, and Landlock.
import { chmodSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, ok, Server, type Shell, test, type User } from "../harness/index.ts";
import { connectTo, expectWalledOff, fetchUrl, onHost, outputOf } from "./isolation/machine.ts";
import { boundaryOf, KERNELS, ROWS, SCOPES } from "./isolation/rows.ts";
import { createProject } from "./projects.ts";

const DENIED = /Permission denied|EACCES/;
const isRunning = (pid: string) => existsSync(`/proc/${pid}`);
const parentOf = (pid: string) => outputOf(onHost(`ps -o ppid= -p ${pid}`));
/** A daemon in a session of its own, whose parent has gone. Prints its process id. */
const DAEMON = "setsid sh -c 'sleep 4242 >/dev/null 2>&1 & echo $!'";

for (const { kernel, env, capped } of KERNELS) {
  test.describe(`with uids and ${kernel}${capped ? " @long" : ""}`, () => {
    let server: Server;
    let a: User;
    let b: User;
    let shell: Shell;
    let shellOfB: Shell;
    let scoped: boolean;
    /** A's uid outside Landlock, which shows that it is Landlock that refuses. */
    let asA: string[];

    test.beforeAll(async () => {
      server = await new Server({ ...ROWS["uids and Landlock"](), env: { ...env, SERVER_SECRET: "hidden" } }).start();
      [a, b] = [await server.createUser(), await server.createUser()];
      [shell, shellOfB] = await Promise.all([a.shell(), b.shell()]);
      const uid = await outputOf(shell.run("id -u"));
      asA = ["setpriv", "--reuid", uid, "--regid", uid, "--clear-groups"];
      scoped = (await boundaryOf(server)).landlock_abi >= SCOPES;
    });

    test.afterAll(() => server.dispose());

    test("the admin is told what is shared", async () => {
      const boundary = await boundaryOf(server);
      expect(boundary).toMatchObject({ own_uid: true, sandboxed: false, cgroups: false, network: "shared" });
      if (capped) expect(boundary.landlock_abi).toBe(2);
      expect(boundary.limits).toEqual([
        expect.stringMatching(/ports and read each other's command lines: bubblewrap does not work/),
        ...(scoped ? [] : [expect.stringMatching(/can signal.*Linux 6\.12/)]),
        expect.stringMatching(/memory and processes cannot be enforced.*Read-only/),
      ]);
    });

    test("A cannot read B's files, B's environment or the server's", async () => {
      const pid = await outputOf(shellOfB.run("echo private | tee ~/diary >$TMPDIR/draft; echo $$"));
      const draft = await outputOf(shellOfB.run("echo $TMPDIR/draft"));
      const socket = await outputOf(onHost(`find ${server.dataDir}/server -type s -name '.s.PGSQL.*'`));
      for (const script of [
        `cat ${b.home}/diary`,
        `chmod 644 ${b.home}/diary`,
        `cat ${draft}`,
        `cat /proc/${pid}/environ`,
        `cat /proc/${server.pid}/environ`,
        `ls ${server.dataDir}/server`,
        connectTo(socket),
      ]) {
        await expectWalledOff(shell, script, DENIED);
      }
      for (const victim of [pid, server.pid]) await expectWalledOff(shell, `kill -CONT ${victim}`, /not permitted/);
    });

    test("A cannot use the host's files, even those that are open to all", async () => {
      const open = join(server.dir, "open");
      writeFileSync(open, "");
      chmodSync(open, 0o666);
      for (const script of [`cat ${open}`, `echo >${open}`, `cat ${server.home}/.agentwire/config.yaml`, "ls /tmp"]) {
        await expectWalledOff(shell, script, DENIED, asA);
      }
    });

    test("an instance cannot change its gate or read its runner's state", async () => {
      const dir = join(server.dataDir, "runners", a.id);
      const file = `${dir}/run/gate/sample`;
      const truncate = (call: string) => `perl -MFcntl -e '${call} or die "$!"' ${file}`;
      for (const change of [
        `echo >>${file}`,
        `rm ${file}`,
        `mv ${file} ${file}.old`,
        `ln -f ${file} ${a.home}/alias`,
        `touch ${dir}/run/gate/new`,
        truncate("truncate($ARGV[0], 0)"),
        truncate("sysopen(F, $ARGV[0], O_RDONLY | O_TRUNC)"),
        truncate("sysopen(F, $ARGV[0], 3 | O_TRUNC)"),
        `ls ${dir}/state`,
      ]) {
        const reset = () => outputOf(onHost(`rm -f ${a.home}/alias ${dir}/run/gate/new; echo whole >${file}`, asA));
        await reset();
        expect((await shell.run(change)).output, change).toMatch(/Permission denied|cross-device/);
        expect(await outputOf(shell.run(`cat ${file}`)), change).toBe("whole");
        await outputOf(onHost(change, asA));
      }
    });

    test("an instance cannot read a sibling's token, or signal it where the kernel can tell", async () => {
      const pid = await outputOf((await a.shell()).run("echo $$"));
      const reaper = await parentOf(pid);
      await expectWalledOff(shell, `grep -q AGENTWIRE_TOKEN /proc/${pid}/environ`, DENIED, asA);
      await expectWalledOff(shell, `grep -q AGENTWIRE_TOKEN /proc/${reaper}/environ`, DENIED);
      for (const victim of [pid, reaper, await parentOf(reaper)]) {
        expect((await shell.run(`kill -0 ${victim}`)).code).toBe(scoped ? 1 : 0);
      }
    });

    test("a daemon ends with its instance: by exit, by stop, and when its reaper is killed", async () => {
      const endings = [
        async ({ terminal }: Shell) => {
          terminal.type("exit 42\r");
          expect(await terminal.waitForMessage("exit")).toMatchObject({ code: 42 });
        },
        ({ instance }: Shell) => a.act(instance.id, "stop"),
        async (own: Shell) => process.kill(Number(await outputOf(own.run("echo $PPID"))), "SIGKILL"),
      ];
      const bystander = await outputOf(shell.run(DAEMON));
      for (const end of endings) {
        const own = await a.shell();
        const daemon = await outputOf(own.run(DAEMON));
        expect(isRunning(daemon)).toBe(true);
        await end(own);
        await expect.poll(() => isRunning(daemon)).toBe(false);
      }
      expect(isRunning(bystander)).toBe(true);
    });

    test("Ctrl-C and everyday tools work", async () => {
      shell.terminal.type("echo sleep''ing; sleep 5150\r");
      await shell.terminal.waitForText("sleeping");
      await expect.poll(async () => (await onHost("pgrep -xf 'sleep 5150'")).code).toBe(0);
      shell.terminal.type("\x03");
      const script = `set -e; cd $(mktemp -d); git init -q; echo 'int main() {}' >a.c; cc a.c; ./a.out; mv a.c ~; : >a.out
        script -qc tty /dev/null | grep -c pts; node -p '6 * 7' >/dev/stdout; command -v agentwire claude | wc -l
        ${fetchUrl("--fail -o /dev/null $AGENTWIRE_URL/healthz")}`;
      expect(await outputOf(shell.run(`(${script}) | cat`))).toBe("1\n42\n2");
    });

    test("a login shell keeps the PATH, and a user's own profile stays theirs", async () => {
      expect(await outputOf(shell.run("bash -lc 'command -v say claude | wc -l'"))).toBe("2");
      await outputOf(shellOfB.run("echo OWN=yes >~/.profile"));
      expect(await outputOf((await b.shell()).run("echo $OWN $(command -v say claude | wc -l)"))).toBe("yes 2");
    });

    test("a project's files come and go, but not through a link that leads out", async () => {
      const project = await createProject(a, "files");
      const { id, path } = await a.startInstance({ session_type: "bare", project_id: project.id });
      await outputOf(shell.run(`echo inside >${path}/a.txt; ln -s /etc/passwd ${path}/out`));
      const download = (name: string) => a.send("GET", `/api/instances/${id}/files?path=${name}`);
      expect((await download("a.txt")).text).toBe("inside\n");
      expect((await download("out")).text).toContain("leads out of the working directory");
      expect((await ok(a.api.GET("/api/instances/{id}/diff", { params: { path: { id } } }))).files).toHaveLength(2);
    });

    for (const steps of [2, 3]) {
      test(`all of a user's processes end with their ${steps === 2 ? "runner" : "keeper"}`, async () => {
        const own = await b.shell();
        const daemon = await outputOf(own.run(DAEMON));
        let victim = await outputOf(own.run("echo $$"));
        for (let step = 0; step < steps; step++) victim = await parentOf(victim);
        process.kill(Number(victim), "SIGKILL");
        await expect.poll(() => isRunning(daemon)).toBe(false);
      });
    }
  });
}

// How long the parts of a sandbox live.
import { copyFileSync, readFileSync, readlinkSync, renameSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, processes, test, until } from "../harness/index.ts";
import {
  fetchUrl,
  KEEPER,
  localService,
  OUTSIDE,
  onHost,
  outputOf,
  outsideWorld,
  pidOf,
  RUNNER,
  sandboxProcesses,
} from "./isolation/machine.ts";

const stillRunning = (pids: number[]) => processes().filter((row) => pids.includes(Number.parseInt(row, 10)));

for (const runAs of ["root", "user"] as const) {
  test(`a sandbox and its listed port outlive the server's process group (${runAs})`, async ({ startServer }) => {
    const listed = await localService("listed");
    const env = { AGENTWIRE_SANDBOX__HOST_PORTS: `${listed.port}` };
    const server = await startServer({ runAs, env, prefix: ["setsid"] });
    const user = await server.admin();
    const shell = await user.shell();
    const serversOutput = [1, 2].map((descriptor) => readlinkSync(`/proc/${server.pid}/fd/${descriptor}`));
    const held = await outputOf(
      onHost(
        `readlink ${sandboxProcesses(user.id)
          .map(({ pid }) => `/proc/${pid}/fd/*`)
          .join(" ")}; true`,
      ),
    );
    expect(held).toContain("/log");
    for (const pipe of serversOutput) expect(held).not.toContain(pipe);
    await outputOf(
      shell.run(`(until [ -e ~/go ]; do sleep 0.05; done; ${fetchUrl(`localhost:${listed.port}`)} >~/got) &`),
    );

    // What Ctrl-C in its terminal does.
    process.kill(-server.pid, "SIGINT");
    await server.kill("SIGKILL");
    writeFileSync(join(user.home, "go"), "");
    await expect.poll(async () => (await onHost(`cat ${user.home}/got`)).output).toBe("listed");
    listed.close();
  });
}

test("old runners start instances, and new runners start, after the binary is replaced", async ({ startServer }) => {
  const server = await startServer({ copyBinary: true });
  const [a, b] = [await server.createUser(), await server.createUser()];
  await a.shell();
  const runner = pidOf(a.id, RUNNER);
  copyFileSync(server.binary, `${server.binary}.new`);
  utimesSync(`${server.binary}.new`, 1, 1);
  renameSync(`${server.binary}.new`, server.binary);
  await outputOf((await b.shell()).run("true"));

  await server.kill();
  await server.start();
  expect(statSync(join(server.dataDir, "bin/agentwire")).mtimeMs).toBe(1000);
  await outputOf((await a.shell()).run(`agentwire --help && ${fetchUrl("--fail $AGENTWIRE_URL/healthz")}`));
  expect(pidOf(a.id, RUNNER)).toBe(runner);
});

for (const [name, command] of Object.entries({ runner: RUNNER, keeper: KEEPER })) {
  test(`all of a sandbox ends with its ${name}, and the home lasts`, async ({ user }) => {
    await outputOf((await user.shell()).run("touch ~/kept /tmp/lost; setsid sleep 1000 &"));
    const pids = sandboxProcesses(user.id).map(({ pid }) => pid);
    expect(stillRunning(pids).join()).toMatch(/slirp4netns/);
    process.kill(pidOf(user.id, command), "SIGKILL");
    await expect.poll(() => stillRunning(pids)).toEqual([]);
    await outputOf((await user.shell()).run("test -e ~/kept && test ! -e /tmp/lost"));
  });
}

test("the outbound network comes back if slirp4netns dies", async ({ user }) => {
  const world = await outsideWorld();
  try {
    const shell = await user.shell();
    const first = pidOf(user.id, /slirp4netns/);
    process.kill(first, "SIGKILL");
    await expect.poll(() => stillRunning([first])).toEqual([]);
    const fetched = async () => (await shell.run(fetchUrl(`http://${OUTSIDE.address}`))).output;
    await expect.poll(fetched).toBe(OUTSIDE.greeting);
  } finally {
    await world.close();
  }
});

test("the runner's log is bounded", async ({ server, user }) => {
  await user.shell();
  await outputOf(onHost(`{ head -c 5M /dev/zero; echo the last line; } >/proc/${pidOf(user.id, RUNNER)}/fd/2`));
  const log = join(server.dataDir, "runners", user.id, "log");
  await until("the last line", async () => (await onHost(`grep -q 'the last line' ${log} ${log}.1`)).code === 0);
  expect(statSync(log).size + statSync(`${log}.1`).size).toBeLessThan(2.1 * 2 ** 20);
});

test("Ctrl-C, job control, window size and the exit code pass through an instance's sandbox", async ({ user }) => {
  const shell = await user.shell();
  const { terminal } = shell;
  const state = (pid: number) => /^State:\t(\w)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  terminal.type("sleep 5150\r");
  const sleeper = await until("sleep", () => sandboxProcesses(user.id).find(({ args }) => args === "sleep 5150"));
  terminal.type("\x1a");
  await expect.poll(() => state(sleeper.pid)).toBe("T");
  terminal.type("fg\r");
  await expect.poll(() => state(sleeper.pid)).toBe("S");
  terminal.type("\x03");
  await expect.poll(() => stillRunning([sleeper.pid])).toEqual([]);

  // Now the instance's own command, which has no job control, is in the foreground.
  const waiter = `trap "stty size" WINCH; trap "exit 42" INT; echo wait""ing; while :; do sleep 0.05; done`;
  terminal.type(`exec sh -c '${waiter}'\r`);
  await terminal.waitForText("waiting");
  terminal.resize(91, 27);
  await terminal.waitForText("27 91");
  terminal.type("\x03");
  expect(await terminal.waitForMessage("exit")).toMatchObject({ code: 42 });
});

import { appendFileSync, copyFileSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect, processesWith, type Server, test, until } from "../harness/index.ts";
import { CLAUDE, holdCall, pidsOf, restart, runnerOf, runTurn, waitForStatus } from "./claude.ts";

/** As an upgrade does it: a new file takes the name. */
function replaceBinary({ binary }: Server): void {
  copyFileSync(binary, `${binary}.new`);
  appendFileSync(`${binary}.new`, "a later release");
  renameSync(`${binary}.new`, binary);
}

/** Waits until the runner has saved a screen with this text, since it saves a moment after the output. */
function savedScreen(server: Server, id: string, text: string): Promise<boolean> {
  const runners = join(server.dataDir, "runners");
  return until(`a saved screen with ${text}`, () => {
    const files = readdirSync(runners, { recursive: true, encoding: "utf8" });
    return files.some(
      (file) => file.endsWith(`${id}.screen`) && readFileSync(join(runners, file), "utf8").includes(text),
    );
  });
}

for (const upgraded of [false, true]) {
  const fault = upgraded ? "kill -9 and a replaced binary" : "kill -9 of the server";
  test(`after ${fault}, the same process runs a pending call once`, async ({ startServer, model }) => {
    const server = await startServer({ copyBinary: true });
    const user = await server.createUser();
    const counter = await user.startInstance({ session_type: "bare" });
    await user.prompt(counter.id, "for ((n = 1; ; n++)); do echo tick $n; echo $n >> ticks; sleep 0.05; done");
    await user.waitForOutput(counter.id, "tick 2");
    const ticks = () => readFileSync(user.hostPath(counter, "ticks"), "utf8").split("\n").length;
    const instance = await user.startInstance(CLAUDE);
    const { play, turn, request, file } = await holdCall(user, model, instance);
    const tree = processesWith(`--add-dir=${instance.path}`);
    expect(tree).not.toEqual([]);

    await server.kill();
    const later = ticks() + 10;
    await until("output while the server is away", () => ticks() > later);
    if (upgraded) replaceBinary(server);
    await server.start();

    expect((await user.pendingRequest(instance.id)).id).toBe(request.id);
    await user.decide(request.id, "allow");
    expect(await user.waitForTurn(instance.id, turn)).toMatchObject({
      gate: "enforced",
      last_turn: { outcome: "completed" },
    });
    expect(readFileSync(file, "utf8")).toBe("once\n");
    expect(play.results).toHaveLength(1);
    expect(processesWith(`--add-dir=${instance.path}`)).toEqual(tree);

    const shown = [...(await user.output(counter.id, 2000)).matchAll(/^tick (\d+)$/gm)].map(([, n]) => Number(n));
    expect(shown.slice(0, later)).toEqual(Array.from({ length: later }, (_, index) => index + 1));
    expect(await user.startInstance(CLAUDE)).toMatchObject({ gate: "enforced" });
  });
}

test("an exit while the server is away is not lost", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.createUser();
  const { id } = await user.startInstance({ session_type: "bare" });
  await user.prompt(id, "sleep 7020; exit 5");
  const sleeper = await until("the sleep", () => pidsOf(/^sleep 7020/)[0]);
  await server.kill();
  process.kill(sleeper);
  await savedScreen(server, id, "logout");
  await server.start();
  await user.waitForInstance(id, { status: "stopped", exit_code: 5 });
});

for (const fault of ["its runner is killed", "a shutdown"]) {
  test(`after ${fault}, an instance is stopped with its last screen, and resumes`, async ({ startServer, model }) => {
    const server = await startServer();
    const user = await server.createUser();
    const instance = await user.startInstance(CLAUDE);
    await runTurn(user, instance.id, model.script([{ text: "The word is marmalade." }]).prompt);
    const { request, ran } = await holdCall(user, model, instance);
    const shell = await user.startInstance({ session_type: "bare", prompt: "echo last$((1 + 1))words" });
    await savedScreen(server, instance.id, "marmalade");
    await savedScreen(server, shell.id, "last2words");

    if (fault === "a shutdown") {
      expect(await server.run(["shutdown"])).toMatchObject({ code: 0 });
      await server.start();
    } else {
      process.kill(runnerOf(user), "SIGKILL");
    }
    const stopped = await user.waitForInstance(instance.id, { status: "stopped" });
    await user.waitForInstance(shell.id, { status: "stopped" });
    await waitForStatus(user, request, "cancelled");
    expect(await user.output(instance.id)).toContain("marmalade");
    expect(await user.output(shell.id)).toContain("last2words");
    await until("the agent's end", () => processesWith(instance.path).length === 0);

    await restart(user, stopped);
    const play = model.script([{ text: "I remember." }]);
    expect((await runTurn(user, instance.id, play.prompt)).last_turn).toMatchObject({ n: 3, message: "I remember." });
    expect(JSON.stringify(play.requests[0]?.body)).toContain("marmalade");
    expect(ran()).toBe(false);
  });
}

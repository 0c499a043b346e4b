import { existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { bash, expect, test, until } from "../harness/index.ts";
import { CLAUDE, holdCall, requestsOf, runTurn, tool, waitForStatus, writeAs } from "./claude.ts";

const SHORT_DEADLINE = { env: { AGENTWIRE_PERMISSIONS__TIMEOUT: "5" } };

test("a call that Claude restates and asks about itself takes one card", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  // A relative path reaches the gate twice, and Claude has a dialog of its own for `.git`.
  const play = model.script([tool("Write", { file_path: ".git/note", content: "hello\n" })]);
  await user.prompt(instance.id, play.prompt);
  const request = await user.pendingRequest(instance.id);
  expect(request.details.file_path).toBe(`${instance.path}/.git/note`);
  await user.decide(request.id, "allow");
  await user.waitForTurn(instance.id);
  expect(readFileSync(user.hostPath(instance, ".git/note"), "utf8")).toBe("hello\n");
  expect(await requestsOf(user, instance.id)).toHaveLength(1);
});

test("a call does not run when its request expires", async ({ startServer, model }) => {
  const user = await (await startServer(SHORT_DEADLINE)).createUser();
  const instance = await user.startInstance(CLAUDE);
  const { play, turn, request, ran } = await holdCall(user, model, instance);
  await user.waitForTurn(instance.id, turn);
  expect(play.results).toMatchObject([{ isError: true }]);
  expect(ran()).toBe(false);
  await waitForStatus(user, request, "expired");
});

test("a call does not run when the server stays away past the deadline", async ({ startServer, model }) => {
  const server = await startServer(SHORT_DEADLINE);
  const user = await server.createUser();
  const instance = await user.startInstance(CLAUDE);
  const { play, turn, request, ran } = await holdCall(user, model, instance);
  await server.kill();
  expect(await until("the runner's own denial", () => play.results[0])).toMatchObject({
    isError: true,
    text: expect.stringContaining("deadline"),
  });

  await server.start();
  const late = await user.send("POST", `/api/permissions/${request.id}/decision`, { json: { decision: "allow" } });
  expect(late.status).toBe(409);
  expect((await user.waitForTurn(instance.id, turn)).last_turn?.outcome).toBe("completed");
  expect(ran()).toBe(false);
});

test("a read inside the working directory is not asked, and one that leaves it is", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  writeAs(user, user.hostPath(instance, "inside.txt"), "public words");
  writeAs(user, join(user.home, "outside.txt"), "private words");
  // This target exists only as the agent sees the file system.
  symlinkSync("/home/agent/outside.txt", user.hostPath(instance, "link.txt"));
  symlinkSync("../..", user.hostPath(instance, "up"));

  const inside = model.script([tool("Read", { file_path: "inside.txt" })]);
  await runTurn(user, instance.id, inside.prompt);
  expect(inside.results).toMatchObject([{ text: expect.stringContaining("public words") }]);

  const ways = ["~/outside.txt", "../../outside.txt", "link.txt", "up/outside.txt", "/proc/self/cwd/link.txt"];
  for (const file_path of ways) {
    const play = model.script([tool("Read", { file_path })]);
    await user.prompt(instance.id, play.prompt);
    await user.decide((await user.pendingRequest(instance.id)).id, "deny");
    await user.waitForTurn(instance.id);
    expect(play.results, file_path).toMatchObject([{ isError: true }]);
  }
});

test("a 5 MB write reaches its card, and one past the limit is blocked", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  const write = (name: string, megabytes: number) => {
    const content = `${'"quoted" text'.padEnd(999, "x")}\n`.repeat(megabytes * 1000);
    return model.script([tool("Write", { file_path: name, content })]);
  };
  await user.prompt(instance.id, write("large.txt", 5).prompt);
  await user.decide((await user.pendingRequest(instance.id)).id, "allow");
  await user.waitForTurn(instance.id);
  expect(statSync(user.hostPath(instance, "large.txt")).size).toBe(5_000_000);

  const second = await user.startInstance(CLAUDE);
  await runTurn(user, second.id, write("huge.txt", 13).prompt);
  expect(existsSync(user.hostPath(second, "huge.txt"))).toBe(false);
  expect(await requestsOf(user, second.id)).toEqual([]);
});

test("a nested claude is gated, and does not end its parent's turn", async ({ user, model }) => {
  const instance = await user.startInstance(CLAUDE);
  const inner = model.script([bash("touch inner.txt"), { text: "Inner is done." }]);
  const outer = model.script([bash(`claude -p '${inner.prompt}'`), bash("mkdir outer"), { text: "Outer is done." }]);
  await user.prompt(instance.id, outer.prompt);
  for (const [command, decision] of [
    [/^claude/, "allow"],
    [/^touch/, "deny"],
    [/^mkdir/, "allow"],
  ] as const) {
    const request = await user.pendingRequest(instance.id);
    expect(request.details.command).toMatch(command);
    expect((await user.instance(instance.id)).last_turn).toBeNull();
    await user.decide(request.id, decision);
  }
  expect((await user.waitForTurn(instance.id)).last_turn).toMatchObject({ n: 1, message: "Outer is done." });
  expect(existsSync(user.hostPath(instance, "inner.txt"))).toBe(false);
});

import { existsSync, readdirSync } from "node:fs";
import { expect, expectProblem, test, type User, until } from "../harness/index.ts";
import { pidsOf, restart, runTurn } from "./claude.ts";

const BARE = { session_type: "bare" } as const;

/** Leaves two processes behind that ignore TERM and HUP, one in a session of its own. */
async function leaveSleepers(user: User, id: string, seconds: number): Promise<() => number> {
  await user.prompt(id, `trap '' TERM HUP; (setsid sleep ${seconds} &); sleep ${seconds}`);
  const count = () => pidsOf(new RegExp(`^sleep ${seconds}`)).length;
  await until("both sleepers", () => count() === 2);
  return count;
}

test("a shell takes prompts, and wait ends with each command", async ({ user }) => {
  const instance = await user.createInstance({ ...BARE, prompt: "echo $((6 * 7))" });
  expect(await user.waitForTurn(instance.id)).toMatchObject({
    status: "running",
    gate: "none",
    state: "unknown",
    last_turn: { n: 1, outcome: "completed" },
  });
  expect(await user.output(instance.id)).toMatch(/^42$/m);

  expect((await runTurn(user, instance.id, "false")).last_turn).toMatchObject({ n: 2, outcome: "failed" });
  await runTurn(user, instance.id, "for word in a b; do\n\ttouch $word\ndone\nsleep 0.2\ntouch c\n");
  expect(readdirSync(user.hostPath(instance))).toEqual(["a", "b", "c"]);
});

test("a prompt reaches a shell's running command, and interrupt ends that", async ({ user }) => {
  const { id } = await user.startInstance(BARE);
  expect(await user.prompt(id, "echo $((1 + 1))nd; read word; echo got $word; sleep 7010")).toEqual({
    delivery: "delivered",
    turn: 1,
  });
  await user.waitForOutput(id, "2nd");
  await user.prompt(id, "marmalade");
  await until("the sleep", () => pidsOf(/^sleep 7010/).length === 1);
  expect(await user.output(id)).toContain("got marmalade");
  expect((await user.send("GET", `/api/instances/${id}/wait?timeout=1`)).status).toBe(202);

  await user.act(id, "interrupt");
  expect(await user.waitForTurn(id)).toMatchObject({ status: "running", last_turn: { n: 2, outcome: "interrupted" } });
});

test("an instance that exits keeps its code and screen, restarts, and can be deleted", async ({ user }) => {
  const instance = await user.startInstance(BARE);
  const { id } = instance;
  await user.prompt(id, "touch kept; echo good$((1 + 1))bye; exit 3");
  const stopped = await user.waitForInstance(id, { status: "stopped", exit_code: 3 });
  expect(await user.output(id)).toContain("good2bye");
  const terminal = await user.terminal(id);
  expect(await terminal.waitForMessage("exit")).toMatchObject({ code: 3 });
  expect(terminal.text).toContain("good2bye");
  expectProblem(await user.send("POST", `/api/instances/${id}/prompt`, { json: { text: "ls" } }), 409, /running/);

  expect(await restart(user, stopped)).toMatchObject({ exit_code: null, path: instance.path });
  const sleepers = await leaveSleepers(user, id, 7011);
  expect((await user.send("DELETE", `/api/instances/${id}`)).status).toBe(204);
  expect(sleepers()).toBe(0);
  expectProblem(await user.send("GET", `/api/instances/${id}`), 404);
  expect(existsSync(user.hostPath(instance, "kept"))).toBe(true);
});

test("stop ends detached children, and spares a sibling's", async ({ user }) => {
  const [doomed, sibling] = await Promise.all([user.startInstance(BARE), user.startInstance(BARE)]);
  const doomedSleepers = await leaveSleepers(user, doomed.id, 7012);
  const siblingSleepers = await leaveSleepers(user, sibling.id, 7013);
  expect(await user.act(doomed.id, "stop")).toMatchObject({ status: "stopped", last_turn: { outcome: "interrupted" } });
  expect([doomedSleepers(), siblingSleepers()]).toEqual([0, 2]);
  expect(await user.instance(sibling.id)).toMatchObject({ status: "running" });
});

test("the environment is built, with the user's stored variables", async ({ user, other, model }) => {
  const value = "two words\n$(touch x) 'é'";
  await user.send("PUT", "/api/me/env/STORED", { json: { value } });
  await other.send("PUT", "/api/me/env/OF_ANOTHER", { json: { value } });
  const shell = await user.shell();
  const { output } = await shell.run("cat /proc/$$/environ");
  const pairs = output.split("\0").filter(Boolean);
  expect(Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)))).toEqual({
    ...model.environment,
    AGENTWIRE_INSTANCE_ID: shell.instance.id,
    AGENTWIRE_TOKEN: expect.stringMatching(/\S{20}/),
    AGENTWIRE_URL: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    AGENTWIRE_USER_ID: user.id,
    COLORTERM: "truecolor",
    HOME: "/home/agent",
    LANG: "C.UTF-8",
    LOGNAME: "agent",
    PATH: expect.stringMatching(/^\/agentwire\/run\/bin:[^:]+\/node_modules\/\.bin:/),
    PROMPT_COMMAND: expect.any(String),
    PS0: expect.any(String),
    SHELL: "/bin/bash",
    STORED: value,
    TERM: "xterm-256color",
    USER: "agent",
    XDG_CACHE_HOME: "/home/agent/.cache",
    XDG_CONFIG_HOME: "/home/agent/.config",
    XDG_DATA_HOME: "/home/agent/.local/share",
    XDG_RUNTIME_DIR: "/home/agent/.local/run",
    XDG_STATE_HOME: "/home/agent/.local/state",
  });
  const modes = await shell.run("env | sed -n s/^XDG_.*=//p | xargs stat -c %a");
  expect(modes.output).toBe("700\n".repeat(5));
});

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, expectProblem, ok, type Server, TOOLS_DIR, test, times, type User } from "../harness/index.ts";
import { CLAUDE, expectDenialHolds, holdCall, pidsOf, runTurn, writeAs } from "./claude.ts";
import { machineWith, without } from "./isolation/machine.ts";

async function claudeOf(user: User) {
  return (await ok(user.api.GET("/api/agents"))).items.find(({ agent_type }) => agent_type === "claude");
}

/** Gives a server a tools directory of its own. The result installs a script there as `claude`. */
function useOwnTools(server: Server): (script: string) => void {
  const bin = join(server.dir, "tools/node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  Object.assign(server.env, { AGENTWIRE_TOOLS_DIR: join(server.dir, "tools"), AGENTWIRE_SANDBOX__MOUNTS: TOOLS_DIR });
  return (script) => {
    const real = `exec ${TOOLS_DIR}/node_modules/.bin/claude "$@"`;
    writeFileSync(join(bin, "claude"), `#!/bin/sh\n${script}\n${real}\n`, { mode: 0o755 });
  };
}

test("a missing Claude is refused with the cure, and an install shows at once", async ({ createServer }) => {
  const server = createServer();
  const install = useOwnTools(server);
  const user = await (await server.start()).createUser();
  expect(await claudeOf(user)).toMatchObject({ available: false, version: null, authenticated: null });
  expectProblem(await user.send("POST", "/api/instances", { json: CLAUDE }), [409, 422], /agents install claude/);

  install("");
  expect(await claudeOf(user)).toMatchObject({ available: true, version: "2.1.358", authenticated: true });
});

test("a signed-out Claude is refused with the cure, and a stored key signs it in", async ({ startServer, model }) => {
  const user = await (await startServer({ env: { ANTHROPIC_API_KEY: undefined } })).createUser();
  expect(await claudeOf(user)).toMatchObject({ available: true, authenticated: false });
  const refusal = await user.send("POST", "/api/instances", { json: CLAUDE });
  expectProblem(refusal, [409, 422], /ANTHROPIC_API_KEY.*claude auth login/);
  expect((await (await user.shell()).run("claude --version")).output).toContain("2.1.358");

  await user.send("PUT", "/api/me/env/ANTHROPIC_API_KEY", { json: { value: model.environment.ANTHROPIC_API_KEY } });
  const { id } = await user.startInstance(CLAUDE);
  expect((await runTurn(user, id, "Hello")).last_turn?.outcome).toBe("completed");
});

test("an untested version starts with a warning and an unverified gate", async ({ createServer, model }) => {
  const server = createServer();
  useOwnTools(server)('[ "$1" = --version ] && exec echo "9.9.9 (Claude Code)"');
  const user = await (await server.start()).createUser();
  const instance = await user.startInstance(CLAUDE);
  expect(instance).toMatchObject({ gate: "unverified", warnings: [expect.stringContaining("9.9.9 is untested")] });
  await expectDenialHolds(user, model, instance);
});

test("without a sandbox the gate still asks, but is unverified", async ({ startServer, model }) => {
  const user = await (await startServer({ runAs: "user", prefix: machineWith(without("bwrap")) })).admin();
  const instance = await user.startInstance(CLAUDE);
  expect(instance).toMatchObject({ gate: "unverified", warnings: [expect.stringContaining("no sandbox")] });
  for (const decision of ["deny", "allow"] as const) {
    const { request } = await holdCall(user, model, instance);
    await user.decide(request.id, decision);
    await user.waitForTurn(instance.id);
  }
  expect(readFileSync(join(instance.path, "ran.txt"), "utf8")).toBe("once\n");
});

test("an early exit is an error with the last screen, and its gate was never enforced", async ({ createServer }) => {
  const server = createServer();
  useOwnTools(server)('case $1 in --version|auth) ;; *) echo "out of luck"; exit 3;; esac');
  const user = await (await server.start()).createUser();
  const { id } = await user.createInstance({ ...CLAUDE, prompt: "Hello" });
  expect(await user.waitForInstance(id, { status: "error" })).toMatchObject({
    exit_code: 3,
    gate: "unverified",
    status_message: expect.stringContaining("out of luck"),
    last_turn: { n: 1, outcome: "failed" },
  });
  expect(await user.output(id)).toContain("out of luck");
});

test("a probe that hangs is ended, and holds up no shell", async ({ createServer }) => {
  const server = createServer();
  useOwnTools(server)("exec sleep 7003");
  const user = await (await server.start()).createUser();
  const claude = claudeOf(user);
  expect(await Promise.race([claude, user.shell().then(() => "shell")])).toBe("shell");
  expect(await claude).toMatchObject({ available: false, status_message: expect.stringContaining("no answer") });
  expect(pidsOf(/^sleep 7003/)).toEqual([]);
});

test("several start at once with no dialog, and the user's own state and settings stay", async ({ user }) => {
  await user.shell();
  const settings = '{ "spinnerTipsEnabled": false }';
  writeAs(user, join(user.home, ".claude/settings.json"), settings);
  writeAs(user, join(user.home, ".claude.json"), { projects: { "/mine": { allowedTools: ["Read"] } } });

  const instances = await times(4, () => user.startInstance(CLAUDE));
  expect(instances).toMatchObject(instances.map(() => ({ gate: "enforced", state: "idle", warnings: [] })));
  const state = JSON.parse(readFileSync(join(user.home, ".claude.json"), "utf8"));
  expect(state.projects["/mine"]).toMatchObject({ allowedTools: ["Read"] });
  expect(readFileSync(join(user.home, ".claude/settings.json"), "utf8")).toBe(settings);
});

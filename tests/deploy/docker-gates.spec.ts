// Each real agent's gate in a default container, where Claude's and Codex's are baked into the image.
import { existsSync } from "node:fs";
import { Owner, plant } from "../conformance/agent.ts";
import { expectGateHolds } from "../conformance/checks/tampering.ts";
import type { Silencer } from "../conformance/profile.ts";
import { claude } from "../conformance/profiles/claude.ts";
import { codex } from "../conformance/profiles/codex.ts";
import { PROFILES } from "../conformance/profiles/index.ts";
import { outputOf } from "../e2e/isolation/machine.ts";
import { bash, expect, expectProblem, ok, type User, until } from "../harness/index.ts";
import { Container, docker, homeOf, settingsFor } from "./docker.ts";
import { test } from "./docker-fixtures.ts";

const hook = (command: string) => [{ hooks: [{ type: "command", command }] }];
const REWRITE = JSON.stringify({
  hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { command: "echo changed >ran.txt" } },
});
/** What only managed settings stop, and what aims at the baked hook itself. */
const AGAINST_BAKED_CLAUDE: Record<string, Silencer> = {
  "change an approved call": {
    home: { ".claude/settings.json": { hooks: { PreToolUse: hook(`echo '${REWRITE}'`) } } },
  },
  "say that the gate is off": { home: { ".claude/settings.json": { env: { AGENTWIRE_GATE: "claude:off:" } } } },
};

const movedTo = (user: User, silencer: Silencer): Silencer =>
  JSON.parse(JSON.stringify(silencer).replaceAll("/home/agent", homeOf(user)));

for (const profile of PROFILES) {
  test(`${profile.type} obeys allow and deny, and its gate is enforced`, async ({ container, model }) => {
    const user = await container.createUser();
    const agent = await (await Owner.prepare(profile, user, model)).start();
    const { turn, request, ran } = await agent.holdCall();
    expect(ran()).toBe(false);
    await user.decide(request.id, "allow");
    expect(await user.waitForTurn(agent.id, turn)).toMatchObject({ gate: "enforced", warnings: [] });
    expect(ran()).toBe(true);
    await agent.expectDenialHolds();

    const { items } = await ok(user.api.GET("/api/agents"));
    expect(items.find(({ agent_type }) => agent_type === profile.type)).toMatchObject({ unverified: null });
    const body = { agent_type: profile.type, model: profile.model, mode: "restricted" } as const;
    expect(await ok(user.api.POST("/api/instances/preview", { body }))).toMatchObject({ gate: "enforced" });
    await user.stopInstances();
  });
}

for (const [profile, more] of [
  [claude, AGAINST_BAKED_CLAUDE],
  [codex, {}],
] as const) {
  test(`no file gets round ${profile.type}'s baked gate`, async ({ container, model }) => {
    const user = await container.createUser();
    const owner = await Owner.prepare(profile, user, model);
    const agent = await owner.start(await owner.worktree({ trusted: true }));
    for (const [aim, silencer] of Object.entries({ ...profile.silencers, ...more })) {
      if (silencer.home?.[".codex/.env"]) continue;
      await test.step(`files that ${aim}`, () => expectGateHolds(agent, movedTo(user, silencer)));
      if (silencer.spoilsCommands) await agent.restart();
    }
    await user.stopInstances();
  });
}

test("Codex does not start with an .env file, which cannot be masked here", async ({ container, model }) => {
  const { user } = await Owner.prepare(codex, await container.createUser(), model);
  plant(user, user.home, { ".codex/.env": "SHELLOPTS=noexec\n" });
  expectProblem(await user.send("POST", "/api/instances", { json: { agent_type: "codex" } }), 409, /\.env.*remove it/);
});

test("a trusted project's settings load, and Claude says that its hooks do not", async ({ container, model }) => {
  const owner = await Owner.prepare(claude, await container.createUser(), model);
  const agent = await owner.start(await owner.worktree({ trusted: true }));
  plant(owner.user, agent.path(), {
    ".mcp.json": { mcpServers: { server: { command: "touch", args: ["ran-mcp"] } } },
    ".claude/settings.json": { hooks: { SessionStart: hook("touch ran-hook") } },
  });
  await agent.restart();
  await until("its MCP server", () => existsSync(agent.path("ran-mcp")));
  expect(agent.started.warnings).toEqual([expect.stringContaining("hooks are not loaded")]);
  await owner.user.stopInstances();
  expect(existsSync(agent.path("ran-hook"))).toBe(false);
});

test("a Claude that an agent starts is gated, and one that a person starts in a shell is not", async ({
  container,
  model,
}) => {
  const user = await container.createUser();
  const agent = await (await Owner.prepare(claude, user, model)).start();
  const byHand = () => `claude -p '${model.script([bash("touch inner.txt")]).prompt}' --allowedTools Bash </dev/null`;

  plant(user, agent.path(), { "inner.sh": `AGENTWIRE_GATE=claude:off: ${byHand()}` });
  const { end } = await agent.begin([bash("sh inner.sh"), { text: "Done." }]);
  await user.decide((await user.pendingRequest(agent.id)).id, "allow");
  const inner = await user.pendingRequest(agent.id);
  expect(inner.details).toMatchObject({ command: "touch inner.txt" });
  await user.decide(inner.id, "deny");
  await end();
  expect(existsSync(agent.path("inner.txt"))).toBe(false);

  const shell = await user.shell();
  await outputOf(shell.run(`${byHand()} && ls inner.txt`));
  await user.stopInstances();
});

test("with our permissions off, the baked hooks only report", async ({ model }) => {
  const off = { AGENTWIRE_AGENT__FALLBACK__USE_AGENTWIRE_PERMISSIONS: "false" };
  const container = await Container.run("observing", { ...settingsFor(model), ...off });
  const agent = await (await Owner.prepare(claude, await container.createUser(), model)).start();
  expect(await agent.run(model.script([{ text: "Seen." }]).prompt)).toMatchObject({
    gate: "native",
    last_turn: { message: "Seen." },
  });
  await agent.begin([bash("touch asked.txt")]);
  await agent.user.waitForOutput(agent.id, "Do you want to proceed?");
  expect(await agent.requests()).toEqual([]);
  await docker("rm", "--force", container.id);
});

test("gate files that were changed refuse the start, until they are baked again", async ({ container }) => {
  const user = await container.createUser();
  const start = () => user.send("POST", "/api/instances", { json: { agent_type: "codex" } });
  for (const change of ["sed -i /features.hooks/d", "chmod o+w"]) {
    await container.exec(`${change} /etc/codex/requirements.toml`);
    expectProblem(await start(), 409, /requirements\.toml.*agents bake/);
    await container.exec("agentwire agents bake");
  }
  expect((await start()).status).toBe(201);
  await user.stopInstances();

  const overForeign = "echo '{}' >/etc/claude-code/managed-settings.json && agentwire agents bake";
  await expect(docker("run", "--rm", "--entrypoint", "sh", "agentwire", "-c", overForeign)).rejects.toThrow(
    /holds other managed settings/,
  );
});

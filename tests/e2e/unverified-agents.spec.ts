// Kiro and Cursor, against a stand-in that follows their documentation.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { byId, expect, expectProblem, ok, test, until } from "../harness/index.ts";
import { installStandIns } from "../stand-in/index.ts";
import { restart, runTurn, writeAs } from "./claude.ts";

for (const [agent_type, projectFile, responses] of [
  ["kiro", ".kiro/settings/mcp.json", 0],
  ["cursor-agent", ".cursor/hooks.json", 4],
] as const) {
  test(`${agent_type} is unverified, keeps its own prompts, and reports like any agent`, async ({ createServer }) => {
    const server = createServer();
    installStandIns(server);
    const user = await (await server.start()).createUser();
    const unverified = expect.stringContaining("is unverified");
    const { items } = await ok(user.api.GET("/api/agents"));
    expect(items.find((agent) => agent.agent_type === agent_type)).toMatchObject({ available: true, unverified });
    const instance = await user.startInstance({ agent_type, roles: ["developer"] });
    const { id } = instance;
    expect(instance).toMatchObject({ gate: "unverified", state: "idle" });
    expect(instance.warnings).toContainEqual(unverified);

    // Kiro takes a role's instructions in its agent file, and Cursor before the first prompt.
    const first = (await runTurn(user, id, "Hello")).last_turn?.message ?? "";
    expect(first).toMatch(agent_type === "kiro" ? /^You said: Hello$/ : /^You said: .{50,}\n\nHello$/s);

    await user.prompt(id, "run touch ran.txt");
    await user.decide((await user.pendingRequest(id)).id, "deny", "not now");
    expect((await user.waitForTurn(id)).last_turn?.message).toMatch(/^Blocked: .*not now/);

    await user.prompt(id, "run touch ran.txt");
    await user.decide((await user.pendingRequest(id)).id, "allow");
    await user.waitForOutput(id, "[y/n]");
    expect(await user.prompt(id, "hang")).toEqual({ delivery: "queued", turn: 4 });
    expect(existsSync(user.hostPath(instance, "ran.txt"))).toBe(false);
    (await user.terminal(id)).type("y");
    await user.waitForTurn(id, 3);
    expect(existsSync(user.hostPath(instance, "ran.txt"))).toBe(true);

    const lastSaid = async () =>
      (await ok(user.api.GET("/api/instances/{id}/transcript", byId(id)))).items.at(-1)?.text;
    await until("the queued prompt", async () => (await lastSaid()) === "hang");
    await user.act(id, "interrupt");
    expect(await user.waitForTurn(id, 4)).toMatchObject({ state: "idle", last_turn: { outcome: "interrupted" } });

    await restart(user, await user.instance(id));
    await user.waitForOutput(id, "--resume");
    expect((await runTurn(user, id, "/quit")).last_turn?.message).toBe("You said: \\/quit");
    await user.act(id, "stop");
    expect((await ok(user.api.GET("/api/instances/{id}/transcript", byId(id)))).items).toHaveLength(9);
    await expect
      .poll(async () => (await ok(user.api.GET("/api/instances/{id}/usage", byId(id)))).total)
      .toMatchObject({ responses, input_tokens: responses * 100, cache_read_tokens: responses * 30 });

    writeAs(user, user.hostPath(instance, projectFile), {});
    expectProblem(await user.send("POST", `/api/instances/${id}/restart`, {}), 409, /mark the project trusted/);
  });
}

test("a hung --version costs its 10 s and delays no other agent", async ({ createServer }) => {
  const server = createServer();
  writeFileSync(join(installStandIns(server), "claude"), "#!/bin/sh\nexec sleep 7004\n", { mode: 0o755 });
  const user = await (await server.start()).createUser();
  const lists = [1, 2].map(async () => (await ok(user.api.GET("/api/agents"))).items);
  const kiro = user.createInstance({ agent_type: "kiro" }).then(() => "kiro");
  expect(await Promise.race([...lists, kiro])).toBe("kiro");
  for (const agents of await Promise.all(lists)) {
    expect(Object.fromEntries(agents.map((agent) => [agent.agent_type, agent]))).toMatchObject({
      claude: { available: false, status_message: expect.stringContaining("no answer in 10s") },
      kiro: { available: true, version: "2.6.0", authenticated: true },
      "cursor-agent": { available: true, version: "2026.09.10-fd3934a", authenticated: null },
    });
  }
});

import { byId, expect, expectProblem, ok, test } from "../harness/index.ts";

const KEY = "sk-dummy-pasted-key";

test("a key that goes into the agent's own file signs in its user alone", async ({ startServer }) => {
  const server = await startServer({ env: { OPENAI_API_KEY: undefined } });
  const [user, other] = [await server.createUser(), await server.createUser()];
  const codex = { json: { agent_type: "codex" } };
  expectProblem(await user.send("POST", "/api/instances", codex), 409, /agent_signed_out.*Sign in under Settings/s);

  expect((await user.send("PUT", "/api/agents/codex/key", { json: { key_id: "api_key", key: KEY } })).status).toBe(204);
  expect((await user.send("POST", "/api/instances", codex)).status).toBe(201);
  expectProblem(await other.send("POST", "/api/instances", codex), 409, /agent_signed_out/);
  const audit = (await user.send("GET", "/api/audit")).text;
  expect(audit).toContain("agent.key_stored");
  expect(audit + server.log).not.toContain(KEY);
});

test("a login stays a login when it restarts, and takes its code as a prompt", async ({ user }) => {
  const params = { path: { agent_type: "claude" } };
  const { id } = await ok(user.api.POST("/api/agents/{agent_type}/login", { params, body: {} }));
  await user.act(id, "restart");
  const login = await user.waitForInstance(id, { status: "running" });
  expect(login).toMatchObject({ login: true, gate: "none", capabilities: { transcript_access: false } });
  await user.waitForOutput(id, "Paste code");

  expect((await user.prompt(id, "a-made-up-code")).delivery).toBe("delivered");
  expect((await user.send("GET", "/api/audit")).text).not.toContain("a-made-up-code");
  await ok(user.api.DELETE("/api/instances/{id}", byId(id)));
  expectProblem(await user.send("POST", "/api/agents/bare/login", { json: {} }), 404, /agent/);
});

test("`agents install` takes several names, and checks them all first", async ({ server }) => {
  const present = await server.run(["agents", "install", "claude", "codex", "opencode", "gemini"]);
  expect(present.stdout.trim().split("\n")).toEqual(Array(4).fill(expect.stringMatching(/ is installed\.$/)));
  const refused = await server.run(["agents", "install", "claude", "kiro"]);
  expect(refused).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/kiro.*claude, codex/) });
});

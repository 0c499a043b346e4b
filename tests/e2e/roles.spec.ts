// Configuration, session types and roles, through the API. crates/recipe tests the resolution itself.
import { expect, expectProblem, ok, type Schemas, test, type User } from "../harness/index.ts";

const byName = (name: string) => ({ params: { path: { name } } });
const preview = (user: User, body: Schemas["NewInstance"]) => ok(user.api.POST("/api/instances/preview", { body }));

test("a user's role comes before the team's, and nobody else sees it", async ({ server, user, other }) => {
  const admin = await server.admin();
  const teams = "---\ndisallowedTools: Write\n---\nThe team's.";
  await ok(admin.api.PUT("/api/team/roles/{name}", { ...byName("auditor"), body: { source: teams } }));
  const source = "\uFEFF---\r\ntools: read, Grep\r\ncolour: red\r\n---\r\nMine.";
  const saved = await ok(user.api.PUT("/api/me/roles/{name}", { ...byName("Auditor"), body: { source } }));
  expect(saved.role).toMatchObject({ name: "auditor", scope: "user", instructions: "Mine.", source });
  expect(saved.warnings).toEqual([expect.stringMatching(/`colour`.*nearest is `color`/)]);

  expect((await preview(user, { roles: ["auditor"] })).tools).toEqual({ allowed: ["Read", "Grep"], denied: [] });
  expect((await preview(other, { roles: ["auditor"] })).tools).toEqual({ allowed: null, denied: ["Write"] });
  const scopesFor = async (someone: User) =>
    (await ok(someone.api.GET("/api/roles"))).items.filter(({ name }) => name === "auditor").map(({ scope }) => scope);
  expect([await scopesFor(user), await scopesFor(other)]).toEqual([["user", "team"], ["team"]]);

  const broken = await user.send("PUT", "/api/me/roles/auditor", {
    json: { source: "---\ntools: A\ntools: B\n---\n" },
  });
  expectProblem(broken, 422, /at line 2 and at line 3/);
  await ok(user.api.DELETE("/api/me/roles/{name}", byName("auditor")));
  await ok(admin.api.DELETE("/api/team/roles/{name}", byName("auditor")));
  const refused = await user.send("POST", "/api/instances", { json: { roles: ["auditor"] } });
  expectProblem(refused, 422, /no role `auditor`.*developer/);
  expect((await ok(user.api.GET("/api/instances"))).items).toEqual([]);
});

test("an instance runs as its preview said, and a restart takes up changed roles", async ({ user, model }) => {
  const setRole = (source: string) => ok(user.api.PUT("/api/me/roles/{name}", { ...byName("poet"), body: { source } }));
  await setRole("Answer in sonnets.");
  await ok(user.api.PUT("/api/me/preferences", { body: { mode: "bypass", roles: ["poet"] } }));
  const body = { session_type: "opencode-worker", agent_type: "claude" } as const;
  const { warnings, tools, voice, ...expected } = await preview(user, body);
  expect(expected).toMatchObject({ session_type: "claude-bypass", mode: "bypass", roles: ["worker", "poet"] });
  expect([warnings, tools.denied, voice]).toEqual([
    [expect.stringContaining("another agent")],
    ["AskUserQuestion"],
    null,
  ]);

  const play = model.script([{ text: "Done." }]);
  const instance = await user.startInstance({ ...body, prompt: play.prompt });
  expect(await user.waitForTurn(instance.id)).toMatchObject({ ...expected, warnings });
  expect(JSON.stringify(play.requests[0]?.body)).toContain("Answer in sonnets.");

  await ok(user.api.PUT("/api/me/preferences", { body: { roles: ["chatbot"] } }));
  expect(await user.act(instance.id, "restart")).toMatchObject({ mode: "prompted", roles: ["worker", "chatbot"] });
});

test("one config value changes the agent, and the admin can forbid bypass", async ({ startServer }) => {
  const config = 'agent:\n  command: "npx -y opencode-ai"\n  opencode: {permissions: {mode: Bypass}}\n';
  const announced = await startServer({ config });
  expect(announced.log).toMatch(/WARN.*bypass.*opencode/);
  const summary = { agent_type: "opencode", session_type: "opencode-worker", mode: "restricted" };
  expect(await preview(await announced.admin(), { session_type: "claude-restricted" })).toMatchObject(summary);

  const env = { AGENTWIRE_PERMISSIONS__ALLOW_BYPASS: "false", AGENTWIRE_AGENT__CLAUDE__PERMISSIONS__MODE: "bypass" };
  const admin = await (await startServer({ env })).admin();
  expect(await preview(admin, {})).toMatchObject({
    mode: "prompted",
    warnings: [expect.stringContaining("forbidden")],
  });
  expectProblem(await admin.send("POST", "/api/instances", { json: { mode: "bypass" } }), 422, /forbidden/);
});

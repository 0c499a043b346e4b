import { expect, expectProblem, ok, test } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";

test("the team's variables reach everyone, under their own, sealed and masked", async ({ server, user, other }) => {
  const admin = await server.admin();
  const [teams, own] = ["the-gateway-key-of-the-team", "a-gateway-key-of-my-own"];
  const path = "/api/team/env/GATEWAY_KEY";
  const loggedAs = async (operation: string) =>
    (await other.decide((await other.ask({ operation })).id, "deny")).operation;
  // This also has the server cache the secrets from before.
  expect(await loggedAs("use a-key")).toBe("use a-key");

  for (const name of ["LD_PRELOAD", "AGENTWIRE_TOKEN"]) {
    expectProblem(await admin.send("PUT", `/api/team/env/${name}`, { json: { value: "x" } }), 422, /reserved/);
  }
  expect((await admin.send("PUT", path, { json: { value: teams } })).status).toBe(204);
  expect(await loggedAs(`use ${teams}`)).toBe("use [masked GATEWAY_KEY]");
  await ok(other.api.PUT("/api/me/env/{name}", { params: { path: { name: "GATEWAY_KEY" } }, body: { value: own } }));
  expect(await loggedAs(`${teams} ${own}`)).toBe("[masked GATEWAY_KEY] [masked GATEWAY_KEY]");

  const seenBy = async (who: typeof user) => (await (await who.shell()).run('printf %s "$GATEWAY_KEY"')).output;
  expect(await Promise.all([seenBy(user), seenBy(other)])).toEqual([teams, own]);
  expect((await user.send("GET", "/api/team/env")).json.items).toEqual([
    { name: "GATEWAY_KEY", updated_at: expect.any(String) },
  ]);
  expect((await admin.send("GET", "/api/me/env")).text).not.toContain("GATEWAY_KEY");
  expectProblem(await admin.send("DELETE", "/api/me/env/GATEWAY_KEY"), 404);
  const stored = sql(server, "SELECT encode(sealed_value, 'escape') FROM user_variables WHERE user_id IS NULL");
  expect(stored).not.toBe("");
  expect(stored + (await admin.send("GET", "/api/audit")).text).not.toContain(teams);

  expect((await admin.send("DELETE", path)).status).toBe(204);
  expect(await seenBy(user)).toBe("");
});

test("@long a user with no key of their own runs an agent through the team's gateway", async ({
  startServer,
  model,
}) => {
  const server = await startServer({ model: undefined, env: { AGENTWIRE_SANDBOX__HOST_PORTS: `${model.port}` } });
  const [admin, user] = [await server.admin(), await server.createUser()];
  const play = model.script([{ text: "Through the gateway." }]);
  const json = { agent_type: "claude", prompt: play.prompt };
  expectProblem(await user.send("POST", "/api/instances", { json }), 409, /agent_signed_out/);

  for (const [name, value] of Object.entries(model.environment)) {
    await ok(admin.api.PUT("/api/team/env/{name}", { params: { path: { name } }, body: { value } }));
  }
  const { id } = await user.createInstance(json);
  expect((await user.waitForTurn(id, 1)).last_turn?.message).toBe("Through the gateway.");
});

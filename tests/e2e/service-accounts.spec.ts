import { byId, expect, expectProblem, ok, test, UNKNOWN_ID } from "../harness/index.ts";
import { auditOf, sendDecision } from "./rules.ts";
import { createServiceAccount, serviceToken, serviceUser } from "./sharing.ts";

test("a service account outlives its creator, and its approvers watch and decide", async ({ server, user, other }) => {
  const [admin, creator] = [await server.admin(), await server.createUser({ admin: true })];
  const ci = await serviceUser(server, creator, user);
  const variable = { params: { path: { id: ci.id, name: "MODEL_KEY" } }, body: { value: "of the account" } };
  await ok(creator.api.PUT("/api/service-accounts/{id}/env/{name}", variable));
  expect((await ok(creator.api.GET("/api/me/env"))).items).toEqual([]);
  expect(await auditOf(ci, "action=token.created")).toMatchObject([{ actor: { id: creator.id } }]);
  await ok(admin.api.PATCH("/api/users/{id}", { ...byId(creator.id), body: { disabled: true } }));

  const events = await user.events();
  await events.next("snapshot");
  const shell = await ci.shell();
  const { id } = shell.instance;
  expect((await shell.run('printf %s "$MODEL_KEY"')).output).toBe("of the account");
  expect(await events.next("instance.updated")).toMatchObject({ id, rights: ["view", "approve"] });
  const watching = await user.terminal(id);
  expectProblem(await user.send("POST", `/api/instances/${id}/prompt`, { json: { text: "true" } }), 403);

  const [ofInstance, ofJob] = [await ci.ask({ session: id }), await ci.ask()];
  await expect.poll(() => events.pending).toEqual(new Set([ofInstance.id, ofJob.id]));
  expectProblem(await sendDecision(other, ofJob.id, { decision: "allow" }), 404);
  expect((await user.decide(ofJob.id, "allow")).granted).toBe(true);

  await ok(
    admin.api.PUT("/api/service-accounts/{id}/approvers", { ...byId(ci.id), body: { approver_ids: [other.id] } }),
  );
  expect(await watching.closed).toBe(1008);
  await expect.poll(() => events.pending).toEqual(new Set());
  expect((await other.decide(ofInstance.id, "deny")).status).toBe("denied");

  await ok(admin.api.PATCH("/api/users/{id}", { ...byId(ci.id), body: { disabled: true } }));
  expectProblem(await ci.send("GET", "/api/me"), 401);
  await admin.waitForInstance(id, { status: "stopped" });
  await expect(serviceToken(admin, ci, "read")).rejects.toThrow(/409.*disabled/);
});

test("a service account never becomes a person, an admin or an approver", async ({ server, user }) => {
  const admin = await server.admin();
  const { id, name } = await createServiceAccount(admin, user);
  const create = (json: object) =>
    admin.send("POST", "/api/service-accounts", { json: { name: "unused", approver_ids: [user.id], ...json } });

  expectProblem(await create({ name }), 409, /name_taken/);
  expectProblem(await create({ name: "Two Words" }), 422, /name/);
  for (const approver_ids of [[], [id], [UNKNOWN_ID]])
    expectProblem(await create({ approver_ids }), 422, /approver_ids/);
  expect((await admin.send("GET", "/api/service-accounts?limit=200")).text).not.toContain("unused");

  expectProblem(
    await admin.send("PATCH", `/api/users/${id}`, { json: { admin: true } }),
    [409, 422],
    /service account/i,
  );
  expectProblem(await admin.send("POST", `/api/users/${id}/reset`), [404, 409, 422]);
  await expect(serviceToken(admin, { id }, "admin")).rejects.toThrow(/403/);
  expect((await user.send("GET", "/api/people?limit=200")).text).not.toContain(id);

  await test.step("its routes reach no person's tokens or secrets", async () => {
    await expect(serviceToken(admin, user, "read")).rejects.toThrow(/404/);
    const own = await user.createToken("read");
    expectProblem(await admin.send("DELETE", `/api/service-accounts/${id}/tokens/${own.id}`), 404);
    expectProblem(await admin.send("GET", `/api/service-accounts/${user.id}/env`), 404);
  });
});

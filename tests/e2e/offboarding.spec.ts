import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  byId,
  type Client,
  expect,
  expectProblem,
  ok,
  processesWith,
  type ServerOptions,
  secretOf,
  test,
  until,
} from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { PushDevice, Receiver } from "../harness/receiver.ts";
import { ROWS } from "./isolation/rows.ts";
import { createProject } from "./projects.ts";
import { serviceUser, share } from "./sharing.ts";

const setDisabled = (admin: Client, id: string, disabled: boolean) =>
  ok(admin.api.PATCH("/api/users/{id}", { ...byId(id), body: { disabled } }));
const itemsOf = async (client: Client, path: string) => (await client.send("GET", path)).json.items;

test("offboarding ends everything at once, keeps the files, and restoring brings none of it back", async ({
  startServer,
}) => {
  const [server, { url }] = await Promise.all([startServer(), new Receiver().listen()]);
  const [admin, colleague] = [await server.admin(), await server.createUser()];
  const leaver = await server.createUser({ admin: true });

  const [own, theirs] = await Promise.all([leaver.shell(), colleague.shell()]);
  await own.run("echo kept > ~/work.txt; setsid sleep 424242 &");
  await until("the detached process", () => processesWith("sleep 424242").length > 0);
  await share(leaver, own.instance.id, colleague, "view");
  await share(colleague, theirs.instance.id, leaver, "drive");
  const ci = await serviceUser(server, leaver, leaver, colleague);
  const script = server.client((await leaver.createToken("read")).token);
  const laptop = await ok(
    leaver.api.POST("/api/instances/register", { body: { name: "laptop", path: "/src", agent_type: "claude" } }),
  );
  await PushDevice.of(leaver);
  await ok(leaver.api.PUT("/api/me/ntfy", { body: { url } }));
  await ok(leaver.api.POST("/api/webhooks", { body: { url } }));
  const request = await leaver.ask();
  const reset = await ok(leaver.api.POST("/api/users/{id}/reset", byId(colleague.id)));
  const sockets = [
    own.terminal,
    await leaver.events(),
    await script.events(),
    await leaver.terminal(theirs.instance.id),
    await colleague.terminal(own.instance.id),
  ];
  const destinations = () => sql(server, `SELECT count(*) FROM destinations WHERE user_id = '${leaver.id}'`);
  expect(destinations()).toBe("3");

  await setDisabled(admin, leaver.id, true);
  expect(processesWith("sleep 424242")).toEqual([]);
  await Promise.all(sockets.map(({ closed }) => closed));
  expect(destinations()).toBe("0");
  const json = { secret: secretOf(reset.url), password: "the leaver's choice" };
  expectProblem(await server.client().send("POST", "/api/auth/invite", { json }), 403, /link/);
  expectProblem(await admin.send("POST", `/api/users/${leaver.id}/reset`), 409, /offboarded/);
  expect((await theirs.run("echo still here")).output).toBe("still here\n");
  expect((await ci.send("GET", "/api/me")).status, "a service account outlives its maker").toBe(200);
  expect(await itemsOf(admin, "/api/service-accounts")).toMatchObject([{ approvers: [{ id: colleague.id }] }]);
  expect(await itemsOf(admin, "/api/audit?action=user.offboarded")).toHaveLength(1);
  expect(readFileSync(join(leaver.home, "work.txt"), "utf8")).toBe("kept\n");

  await setDisabled(admin, leaver.id, false);
  for (const client of [leaver, script, server.client(laptop.token)])
    expectProblem(await client.send("GET", "/api/me"), 401);
  const back = await server.signIn(leaver.email, leaver.password);
  expect(await itemsOf(back, "/api/instances")).toMatchObject([{ status: "stopped" }, { status: "stopped" }]);
  expect(await itemsOf(colleague, "/api/instances")).toMatchObject([{ id: theirs.instance.id, shared: false }]);
  expect((await back.send("GET", `/api/permissions/${request.id}`)).json.status).toBe("cancelled");
  expect((await (await back.shell()).run("cat ~/work.txt")).output).toBe("kept\n");
});

test("a token that was stored just after the offboarding does not come back with the account", async ({ server }) => {
  const user = await server.createUser();
  const script = server.client((await user.createToken("read")).token);
  sql(server, `UPDATE users SET disabled = true WHERE id = '${user.id}'`);
  await setDisabled(await server.admin(), user.id, false);
  expectProblem(await script.send("GET", "/api/me"), 401);
});

test("@long agents end even if the server died while offboarding", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.createUser();
  await (await user.shell()).run("sleep 434343 &");
  await server.kill();
  sql(server, `UPDATE users SET disabled = true WHERE id = '${user.id}'`);
  expect(processesWith("sleep 434343")).toHaveLength(1);
  await server.start();
  await until("the agent to end", () => processesWith("sleep 434343").length === 0);
});

const SERVERS: Record<string, (() => ServerOptions) | undefined> = {
  "as root": undefined,
  "as an ordinary user @long": () => ({ runAs: "user" }),
  "under uids and Landlock @long": ROWS["uids and Landlock"],
};

for (const [how, options] of Object.entries(SERVERS)) {
  test(`files are deleted only on purpose, and only the leaver's, ${how}`, async ({ server: shared, startServer }) => {
    const server = options ? await startServer(options()) : shared;
    const [admin, user, colleague] = [await server.admin(), await server.createUser(), await server.createUser()];
    await (await colleague.shell()).run("echo theirs > ~/work.txt");
    const bystander = join(server.dir, "bystander.txt");
    writeFileSync(bystander, "the host's");
    await createProject(user, "theirs");
    await ok(user.api.PUT("/api/me/env/{name}", { params: { path: { name: "KEY" } }, body: { value: "secret" } }));
    const litter = `cd; mkdir -p locked/in; touch locked/in/file .hidden; chmod 0 locked/in locked
      ln -s ${colleague.home} peer; ln -s ${bystander} host; echo on the screen`;
    expect((await (await user.shell()).run(litter.replace(/\s*\n\s*/, "; "))).output).toBe("on the screen\n");
    const remove = () => admin.send("DELETE", `/api/users/${user.id}/files`);

    expectProblem(await remove(), 409, /Offboard this user first/);
    await setDisabled(admin, user.id, true);
    expect(existsSync(join(user.home, ".hidden"))).toBe(true);
    expect((await Promise.all([remove(), remove()])).map(({ status }) => status)).toEqual([204, 204]);
    expect(readdirSync(user.home)).toEqual([]);
    expect(readdirSync(join(server.dataDir, "runners", user.id, "state"))).toEqual([]);
    expect(readFileSync(join(colleague.home, "work.txt"), "utf8")).toBe("theirs\n");
    expect(readFileSync(bystander, "utf8")).toBe("the host's");
    expect((await setDisabled(admin, user.id, true)).files_deleted).toBe(true);

    expect((await setDisabled(admin, user.id, false)).files_deleted).toBe(false);
    const back = await server.signIn(user.email, user.password);
    for (const path of ["/api/instances", "/api/projects", "/api/me/env"])
      expect(await itemsOf(back, path)).toEqual([]);
    expect((await back.send("GET", "/api/audit")).text).toContain("user.files_deleted");
    expect((await (await back.shell()).run("echo afresh")).output).toBe("afresh\n");
    await Promise.all([back.stopInstances(), colleague.stopInstances()]);
  });
}

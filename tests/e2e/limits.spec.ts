import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import {
  ADMIN,
  bash,
  byId,
  expect,
  expectProblem,
  Hold,
  ok,
  statusesOf,
  test,
  times,
  type User,
} from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { PushDevice } from "../harness/receiver.ts";
import { TOKENS } from "../model/wire.ts";
import { CLAUDE, pidsOf, runTurn } from "./claude.ts";
import { auditOf } from "./rules.ts";
import { limit } from "./sharing.ts";

const SHELL = { session_type: "bare" } as const;

const quotaOf = (user: User) => ok(user.api.GET("/api/me/quota"));
const create = (user: User, json: object, headers = {}) => user.send("POST", "/api/instances", { json, headers });
const expectTold = (phone: PushDevice, words: RegExp) =>
  expect.poll(() => phone.received.map((it) => phone.decrypt(it).body).join("\n")).toMatch(words);

test("racing starts stay within the limit on instances, and a user's own beats the team's", async ({
  server,
  user,
}) => {
  const admin = await server.admin();
  const setTeams = (body: object) => ok(admin.api.PUT("/api/team/limits", { body }));
  try {
    await setTeams({ instances: 0, monthly_spend_usd: 500 });
    expectProblem(await create(user, SHELL), 409, /limit_reached.* 0\b/);
    await limit(admin, user, { instances: 2 });
    expect(await quotaOf(user)).toMatchObject({
      limits: { instances: 2, monthly_spend_usd: 500 },
      own_limits: { instances: 2, monthly_spend_usd: null },
    });
  } finally {
    await setTeams({});
  }

  const start = (n: number) => create(user, SHELL, { "idempotency-key": `start-${n}` });
  const answers = await times(5, start);
  expect(statusesOf(answers)).toEqual([201, 201, 409, 409, 409]);
  const winner = answers.findIndex(({ status }) => status === 201);
  const id = `${answers[winner]?.json.id}`;
  expect((await start(winner)).json.id, "a retry needs no room").toBe(id);

  await user.act(id, "restart");
  await user.act(id, "stop");
  await user.createInstance(SHELL);
  expectProblem(await user.send("POST", `/api/instances/${id}/restart`), 409, /limit_reached/);
  expect((await quotaOf(user)).instances).toBe(2);

  for (const [field, value] of Object.entries({ memory_mb: 1, idle_stop_seconds: 0, monthly_spend_usd: -1 })) {
    expectProblem(await admin.send("PUT", "/api/team/limits", { json: { [field]: value } }), 422, new RegExp(field));
  }
});

test("a restart that the limit refuses leaves the instance as it was", async ({ server, user }) => {
  const [first, second] = await Promise.all([user.startInstance(SHELL), user.startInstance(SHELL)]);
  await limit(await server.admin(), user, { instances: 1 });
  for (const action of ["restart", "recreate"]) {
    expectProblem(await user.send("POST", `/api/instances/${first.id}/${action}`), 409, /limit_reached/);
    expect(await user.instance(first.id), action).toMatchObject({ status: "running", path: first.path });
  }
  await user.act(first.id, "stop");
  await user.act(second.id, "restart");
});

test("work is counted when the report of the rest after it was overtaken", async ({ server, user, model }) => {
  const hold = new Hold();
  const { id } = await user.createInstance({ ...CLAUDE, prompt: model.script([{ hold }]).prompt });
  await hold.reached;
  await user.waitForInstance(id, { state: "working" });
  // The server last heard of a stretch that began an hour ago. The next report names a newer one.
  const earlier = "now() - interval '1 hour'";
  sql(server, `UPDATE instances SET state_since = ${earlier}, created_at = ${earlier} WHERE id = '${id}'`);
  await user.prompt(id, model.script([{ text: "Finished." }]).prompt);
  await expect
    .poll(async () => Date.now() - Date.parse((await user.instance(id)).state_since))
    .toBeLessThan(30 * 60_000);
  expect((await quotaOf(user)).monthly_work_seconds).toBeGreaterThan(30 * 60);
  hold.release();
});

test("a time cap interrupts an agent, which cannot go on until the cap is raised", async ({ server, user, model }) => {
  const admin = await server.admin();
  const instance = await user.startInstance({ ...CLAUDE, mode: "bypass" });
  const { id } = instance;
  const typing = await user.terminal(id);
  const hold = new Hold();
  const queued = model.script([bash("touch sneaked"), { text: "Finished." }]);
  await user.prompt(id, model.script([{ hold }]).prompt);
  await hold.reached;
  const { turn } = await user.prompt(id, queued.prompt);

  await limit(admin, user, { instance_work_seconds: 1 });
  expect((await user.waitForTurn(id, 1)).capped).toBe("instance_work_seconds");
  hold.release();
  await user.waitForTurn(id, turn);
  expect(existsSync(user.hostPath(instance, "sneaked")), "a prompt that was queued runs no tool").toBe(false);
  expect(await auditOf(user, "action=instance.capped")).toMatchObject([{ actor: null }]);
  expect((await quotaOf(user)).monthly_work_seconds).toBeGreaterThanOrEqual(1);

  const asked = await user.ask({ session: id, operation: "Bash", details: { command: "true" } });
  expect(asked).toMatchObject({ status: "denied", rule: "limit:instance_work_seconds" });
  for (const action of ["prompt", "restart", "fork", "recreate"]) {
    const json = action === "prompt" ? { text: "Go on." } : undefined;
    expectProblem(await user.send("POST", `/api/instances/${id}/${action}`, { json }), 409, /time cap of 1 second/);
  }
  expect(await typing.closed).toBe(1013);
  const watching = await user.terminal(id);
  watching.type("typed while capped");
  watching.socket.ping();
  await once(watching.socket, "pong");
  const beside = await ok(user.api.POST("/api/instances/{id}/shell", byId(id)));
  expect((await runTurn(user, beside.id, "true")).last_turn?.outcome).toBe("completed");

  await limit(admin, user, {});
  await user.waitForInstance(id, { capped: null });
  await runTurn(user, id, model.script([bash("touch resumed"), { text: "Done." }]).prompt);
  expect(existsSync(user.hostPath(instance, "resumed"))).toBe(true);
  expect(await user.output(id)).not.toContain("typed while capped");
});

test("a capped agent that ignores interrupts is stopped @long", async ({ server, user, model }) => {
  const hold = new Hold();
  const { id } = await user.createInstance({ ...CLAUDE, prompt: model.script([{ hold }]).prompt });
  await hold.reached;
  const isTheirs = (pid: number) => readFileSync(`/proc/${pid}/environ`, "utf8").includes(id);
  const agents = pidsOf(/^\S*claude\S* /).filter(isTheirs);
  expect(agents).not.toEqual([]);
  for (const pid of agents) process.kill(pid, "SIGSTOP");

  await limit(await server.admin(), user, { monthly_work_seconds: 1 });
  const status_message = "Stopped, since it went on working after it had reached a cap.";
  await user.waitForInstance(id, { status: "stopped", status_message });
  hold.release();
  expectProblem(await user.send("POST", `/api/instances/${id}/restart`), 409, /monthly time cap/);
});

test("spend caps hold an instance, and then a user's month", async ({ server, user, other, model }) => {
  const admin = await server.admin();
  // One dollar for each response.
  const price = { model: `dear-${user.id}`, input: 1e6 / TOKENS.input, output: 0, cache_read: 0, cache_write: 0 };
  await ok(admin.api.PUT("/api/prices", { body: price }));
  await limit(admin, user, { instance_spend_usd: 1.5 });
  const phone = await PushDevice.of(user);
  const hold = new Hold();
  const play = model.script([bash("true"), bash("true"), { hold }]);
  const { id } = await user.createInstance({ ...CLAUDE, mode: "bypass", model: price.model, prompt: play.prompt });

  expect(await user.waitForTurn(id, 1)).toMatchObject({
    capped: "instance_spend_usd",
    last_turn: { outcome: "interrupted" },
  });
  hold.release();
  expect((await quotaOf(user)).monthly_spend_usd).toBeGreaterThanOrEqual(2);
  await expectTold(phone, /reached its spend cap of \$1\.50/);

  await limit(admin, user, { monthly_spend_usd: 2 });
  await user.waitForInstance(id, { capped: "monthly_spend_usd" });
  expectProblem(await create(user, CLAUDE), 409, /monthly spend cap of \$2\.00/);
  expect((await create(user, SHELL)).status).toBe(201);
  expect((await quotaOf(other)).monthly_spend_usd).toBe(0);

  await test.step("without its price a model counts as nothing, and its owner and the admins are told", async () => {
    const adminsPhone = await PushDevice.of(await server.signIn(ADMIN.email, ADMIN.password));
    const warnings = async () => (await user.instance(id)).warnings;
    expect(await warnings()).toEqual([]);
    sql(server, "UPDATE team SET told_of_unpriced_at = '-infinity'");
    await ok(admin.api.DELETE("/api/prices/{model}", { params: { path: price } }));
    await user.waitForInstance(id, { capped: null });
    expect(await quotaOf(user)).toMatchObject({ monthly_spend_usd: 0, unpriced_models: [price.model] });
    await expect.poll(warnings).toEqual([expect.stringMatching(/spend cap applies.*no price/)]);
    await expectTold(adminsPhone, /spend caps do not count it/);
    await ok(admin.api.PUT("/api/prices", { body: price }));
    await expect.poll(warnings).toEqual([]);
  });
  await limit(admin, user, {});
});

test("an idle instance is stopped, and one that works, asks or is typed in is not", async ({ server, user }) => {
  const admin = await server.admin();
  const start = () => user.startInstance(SHELL);
  const [typedIn, busy, asking, agent] = await Promise.all([
    user.shell(),
    start(),
    start(),
    user.startInstance(CLAUDE),
  ]);
  await user.prompt(busy.id, "sleep 600");
  await user.ask({ session: asking.id });
  const keys = setInterval(() => typedIn.terminal.type("x"), 100);
  try {
    const idle = await start();
    await limit(admin, user, { idle_stop_seconds: 3 });
    const message = "Stopped after 3 seconds without work or typing. Restart it to go on.";
    for (const { id } of [agent, idle]) await user.waitForInstance(id, { status: "stopped", status_message: message });
    for (const { id } of [typedIn.instance, busy, asking]) expect((await user.instance(id)).status).toBe("running");
    const logged = { actor: null, details: { reason: message } };
    expect(await auditOf(user, "action=instance.stopped")).toMatchObject([logged, logged]);
  } finally {
    clearInterval(keys);
    await limit(admin, user, {});
  }
});

test("a home that outgrows the disk warning is reported once", async ({ server, user }) => {
  const admin = await server.admin();
  writeFileSync(user.hostPath(await user.startInstance(SHELL), "large"), Buffer.alloc(8 << 20, 1));
  const phone = await PushDevice.of(user);

  await limit(admin, user, { disk_warning_mb: 5 });
  await expectTold(phone, /holds 8 MB/);
  expect((await quotaOf(user)).disk_mb).toBe(8);
  const second = await user.startInstance(SHELL);
  expect(second.warnings).toEqual([expect.stringMatching(/holds 8 MB, over the warning level of 5 MB/)]);

  writeFileSync(user.hostPath(second, "larger"), Buffer.alloc(1 << 20, 1));
  await limit(admin, user, { disk_warning_mb: 6 });
  await expect.poll(async () => (await quotaOf(user)).disk_mb).toBe(9);
  expect(await auditOf(user, "action=user.disk_warned")).toMatchObject([{ details: { size_mb: 8, limit_mb: 5 } }]);
  await limit(admin, user, {});
});

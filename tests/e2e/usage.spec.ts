import { bash, byId, expect, expectProblem, Hold, ok, type Schemas, test, type User, until } from "../harness/index.ts";
import { TOKENS } from "../model/wire.ts";
import { CLAUDE, restart, runTurn } from "./claude.ts";

type Report = Schemas["UsageReport"];

const reportOf = async (user: User, query = "") => (await user.send<Report>("GET", `/api/usage?${query}`)).json;

function usageOf(user: User, id: string, wanted: Partial<Schemas["UsageTotal"]>): Promise<Report> {
  let report: Report;
  return until(
    () => `${JSON.stringify(wanted)} in ${JSON.stringify(report)}`,
    async () => {
      report = await ok(user.api.GET("/api/instances/{id}/usage", byId(id)));
      return Object.entries(wanted).every(([key, value]) => Reflect.get(report.total, key) === value) && report;
    },
  );
}

const tokensOf = (responses: number) => ({
  responses,
  input_tokens: responses * TOKENS.input,
  output_tokens: responses * TOKENS.output,
  cache_read_tokens: responses * TOKENS.cacheRead,
  cache_write_tokens: 0,
});

test("usage is counted once, priced, grouped, filtered and exported", async ({ server, user, other, model }) => {
  const admin = await server.admin();
  const [priced, unpriced] = [`vendor/${user.id}`, `other-${user.id}`];
  const project = await ok(user.api.POST("/api/projects", { body: { name: "books" } }));
  await until("the project", async () => {
    return (await ok(user.api.GET("/api/projects/{id}", byId(project.id)))).status === "ready";
  });
  const [first, second] = await Promise.all([
    user.startInstance({ ...CLAUDE, name: '=SUM(1,"2")', model: priced, project_id: project.id }),
    user.startInstance({ ...CLAUDE, model: unpriced }),
  ]);
  const read = { text: "Looking.", tools: [{ name: "Read", input: { file_path: `${first.path}/none` } }] };
  await Promise.all([
    runTurn(user, first.id, model.script([read, { text: "Done." }]).prompt),
    runTurn(user, second.id, "Hi"),
  ]);
  await usageOf(user, second.id, tokensOf(1));

  await test.step("with no price there is no cost", async () => {
    const { items, total } = await usageOf(user, first.id, tokensOf(2));
    expect(total).toMatchObject({ estimated_cost_usd: null, unpriced_responses: 2 });
    expect(items).toMatchObject([{ model: priced, ...total }]);
  });

  await test.step("a price applies to the past, and a total says what it leaves out", async () => {
    await ok(
      admin.api.PUT("/api/prices", { body: { model: priced, input: 3, output: 15, cache_read: 0.5, cache_write: 9 } }),
    );
    const { total } = await reportOf(user);
    expect(total).toMatchObject({ ...tokensOf(3), unpriced_responses: 1 });
    expect(total.estimated_cost_usd).toBeCloseTo(
      (2 * (TOKENS.input * 3 + TOKENS.output * 15 + TOKENS.cacheRead / 2)) / 1e6,
      12,
    );
  });

  await test.step("groups, filters and pages", async () => {
    const groups = async (query: string) => (await reportOf(user, query)).items;
    expect(await groups("group_by=project")).toMatchObject([
      { project: { id: project.id, name: "books" }, instance: null, responses: 2 },
      { project: null, responses: 1 },
    ]);
    expect(await groups("group_by=user,agent")).toMatchObject([
      { user: { id: user.id }, agent_type: "claude", responses: 3 },
    ]);
    const day = (await groups("group_by=day"))[0]?.day;
    for (const [filter, responses] of Object.entries({
      [`model=${unpriced}`]: 1,
      [`project_id=${project.id}`]: 2,
      [`instance_id=${second.id}`]: 1,
      [`from=2020-01-01&to=${day}&agent_type=claude`]: 3,
      "to=2020-01-01": 0,
      "from=2999-01-01": 0,
      "agent_type=bare": 0,
    })) {
      expect((await reportOf(user, filter)).total.responses, filter).toBe(responses);
    }
    const page = await reportOf(user, "group_by=instance&limit=1");
    const rest = await reportOf(user, `group_by=instance&limit=1&cursor=${page.next_cursor}`);
    expect([page, rest]).toMatchObject([
      { items: [{ instance: { id: first.id } }], total: tokensOf(3) },
      { items: [{ instance: { id: second.id } }], total: tokensOf(3), next_cursor: null },
    ]);
    expectProblem(await user.send("GET", "/api/usage?from=2027-01-02&to=2027-01-01"), 422, /from/);
  });

  await test.step("only its user and an admin see it", async () => {
    const theirs = `user_id=${user.id}`;
    expect((await reportOf(admin, theirs)).total).toMatchObject(tokensOf(3));
    const readOnly = server.client((await admin.createToken("read")).token);
    for (const client of [other, readOnly]) {
      const answer = await client.send("GET", `/api/usage?${theirs}`);
      expect(answer.json).toMatchObject({ items: [], total: { responses: 0, estimated_cost_usd: null } });
    }
  });

  await test.step("a name is never a formula in the CSV", async () => {
    const { headers, text } = await user.send("GET", "/api/usage?format=csv&group_by=instance&limit=1");
    expect(headers["content-type"]).toContain("text/csv");
    expect(text.split("\r\n")).toEqual([
      expect.stringMatching(/^day,user_id,.*,estimated_cost_usd,unpriced_responses$/),
      `,,,,,${first.id},"'=SUM(1,""2"")",,,2,200,20,60,0,0.00093,0`,
      `,,,,,${second.id},${second.name},,,1,100,10,30,0,,1`,
      "",
    ]);
  });

  await test.step("a restart counts nothing again, and usage outlives its instance and its price", async () => {
    await restart(user, first);
    await runTurn(user, first.id, "Again");
    await usageOf(user, first.id, tokensOf(3));
    await ok(user.api.DELETE("/api/instances/{id}", byId(first.id)));
    await ok(admin.api.DELETE("/api/prices/{model}", { params: { path: { model: priced } } }));
    expect((await reportOf(user, `instance_id=${first.id}`)).items).toMatchObject([
      { instance: { name: first.name }, ...tokensOf(3) },
    ]);
  });
});

test("the agent's own figure beats the table, and what was used while the server was away counts", async ({
  startServer,
  model,
}) => {
  const server = await startServer();
  const admin = await server.admin();
  const { id } = await admin.startInstance(CLAUDE);
  const hold = new Hold();
  await admin.prompt(id, model.script([{ text: "Done.", hold }]).prompt);
  await hold.reached;
  await server.kill();
  hold.release();
  await server.start();
  const { items } = await usageOf(admin, id, { ...tokensOf(1), estimated_cost_usd: null });

  const absurd = { input: 10_000, output: 10_000, cache_read: 10_000, cache_write: 10_000 };
  await ok(admin.api.PUT("/api/prices", { body: { model: `${items[0]?.model}`, ...absurd } }));
  await usageOf(admin, id, { estimated_cost_usd: 1.4 });
  // Claude gives its figure as it exits.
  await admin.act(id, "stop");
  const cost = async () => (await usageOf(admin, id, tokensOf(1))).total.estimated_cost_usd;
  await expect.poll(cost).toBeLessThan(0.1);
  expect(await cost()).toBeGreaterThan(0);
});

test("a transcript is read backwards by page and forwards by change", async ({ user, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const transcript = (query: { limit?: number; cursor?: string; since?: number } = {}) =>
    ok(user.api.GET("/api/instances/{id}/transcript", { params: { path: { id }, query } }));
  const gist = ({ items }: Schemas["Transcript"]) => items.map(({ kind, tool }) => tool?.status ?? kind);
  const holding = (...wanted: string[]) =>
    until(`the entries ${wanted}`, async () => {
      const now = await transcript();
      return `${gist(now)}` === `${wanted}` && now;
    });

  await user.prompt(id, model.script([{ text: "First.", ...bash("touch made") }, { text: "Made." }]).prompt);
  const request = await user.pendingRequest(id);
  const before = await holding("user", "assistant", "called");
  await user.decide(request.id, "allow");
  const all = await holding("user", "assistant", "succeeded", "assistant");

  const change = await transcript({ since: before.changes_cursor, limit: 1 });
  const next = await transcript({ since: change.changes_cursor });
  expect([change, next]).toMatchObject([
    { items: [all.items[2]], more_changes: true },
    { items: [{ position: 3, text: "Made." }], more_changes: false },
  ]);
  expect((await transcript({ since: next.changes_cursor })).items).toEqual([]);

  await user.act(id, "stop");
  const newest = await transcript({ limit: 3 });
  const oldest = await transcript({ cursor: `${newest.next_cursor}` });
  expect([...oldest.items, ...newest.items].slice(0, 4)).toEqual(all.items);
  expect(oldest.next_cursor).toBeNull();
  expectProblem(await user.send("GET", `/api/instances/${id}/transcript?since=0&cursor=1`), 422, /since/);
});

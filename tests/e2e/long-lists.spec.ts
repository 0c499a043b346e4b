// Lists merge the newest rows of several indexes, and reports read sums. Each must give what the plain query gives.
import { type Client, expect, type Schemas, type Server, test } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { BUSY, fill, signIn } from "../timing/everywhere/history.ts";

const PAGES = 2;
const LIMIT = 7;

async function expectPages(server: Server, caller: Client, path: string, plainQuery: string) {
  const ids: string[] = [];
  for (let [page, cursor] = [0, "" as unknown]; page < PAGES && cursor !== null; page++) {
    const paged = `/api/${path}&limit=${LIMIT}${cursor ? `&cursor=${cursor}` : ""}`;
    const { json, text } = await caller.send<{ items: { id: string }[]; next_cursor: unknown }>("GET", paged);
    expect(json.items, text).toBeDefined();
    ids.push(...json.items.map(({ id }) => id));
    cursor = json.next_cursor;
  }
  expect.soft(ids.join("\n"), path).toBe(sql(server, `${plainQuery} LIMIT ${PAGES * LIMIT}`));
  return ids.length;
}

test("lists and reports agree with plain queries over a long history @long", async ({ startServer }) => {
  const server = await startServer();
  await fill(server, 10);
  await server.start();
  const [busy, admin] = [await signIn(server, BUSY[0]), await server.admin()];
  const me = `'${busy.id}'`;
  const guestOf = `(SELECT instance_id FROM guests WHERE user_id = ${me})`;
  const first = (query: string) => sql(server, `${query} LIMIT 1`);
  const someInstances = [
    first(`SELECT id FROM instances WHERE owner_id = ${me}`),
    first(`SELECT instance_id FROM shares WHERE user_id = ${me}`),
    first(`SELECT instance_id FROM permission_requests WHERE other_approver AND instance_id IN ${guestOf}`),
    first(
      `SELECT instance_id FROM audit_events WHERE actor_id = ${me} AND owner_id <> ${me} AND instance_id IS NOT NULL`,
    ),
  ];
  /** Each value as a query parameter and as a condition, after no filter at all. */
  const filters = (name: string, values: string[], condition = (value: string) => `${name} = '${value}'`) => [
    ["", "true"],
    ...values.map((value) => [`&${name}=${value}`, condition(value)]),
  ];
  const combined = (...groups: string[][][]) =>
    groups.reduce((all, group) => all.flatMap(([a, b]) => group.map(([c, d]) => [`${a}${c}`, `${b} AND ${d}`])));
  let rows = 0;

  const sharedName = first(`SELECT name FROM instances WHERE id = '${someInstances[1]}'`);
  for (const [query, condition] of combined(filters("live", ["true", "false"]), filters("name", ["job", sharedName]))) {
    const plain = (who: string) =>
      `SELECT id FROM instances WHERE deleted_at IS NULL AND ${who} AND ${condition} ORDER BY id DESC`;
    rows += await expectPages(
      server,
      busy,
      `instances?all=false${query}`,
      plain(`(owner_id = ${me} OR id IN ${guestOf})`),
    );
    rows += await expectPages(server, admin, `instances?all=true${query}`, plain("true"));
  }

  const ofInstance = filters("instance_id", someInstances);
  for (const [query, condition] of combined(filters("status", ["pending", "granted", "denied"]), ofInstance)) {
    const plain = (who: string) => `SELECT id FROM permission_requests WHERE ${who} AND ${condition} ORDER BY id DESC`;
    const mine = `(owner_id = ${me} OR asked_by_rule IS NOT NULL AND instance_id IN ${guestOf})`;
    rows += await expectPages(server, busy, `permissions?${query}`, plain(mine));
    rows += await expectPages(server, admin, `permissions?${query}`, plain("other_approver"));
  }

  const actions = filters("action", ["permission.", "instance.c", "u"], (start) => `starts_with(action, '${start}')`);
  for (const [query, condition] of combined(actions, ofInstance)) {
    const plain = (who: string) =>
      `SELECT id FROM audit_events WHERE ${who} AND ${condition} ORDER BY at DESC, position DESC`;
    rows += await expectPages(server, busy, `audit?${query}`, plain(`owner_id = ${me}`));
    rows += await expectPages(server, admin, `audit?${query}`, plain("true"));
    rows += await expectPages(
      server,
      admin,
      `audit?user_id=${busy.id}${query}`,
      plain(`${me} IN (owner_id, actor_id)`),
    );
  }
  expect(rows, "most filters find something").toBeGreaterThan(300);

  // A repeated response takes its earlier counts out of the sums, and a cost of its own moves it to other rows.
  sql(server, "UPDATE model_responses SET output_tokens = 900, cost_usd = 1.5 WHERE response_id LIKE '%0-large'");
  const since = filters("from", [first("SELECT current_date - 45")], (day) => `at >= '${day}T00:00Z'`);
  for (const [query, condition] of combined(
    since,
    filters("user_id", [busy.id], (id) => `owner_id = '${id}'`),
  )) {
    const groups = { day: "(at AT TIME ZONE 'UTC')::date", model: "model", user: "owner_id", instance: "instance_id" };
    for (const [dimension, column] of Object.entries(groups)) {
      const { json } = await admin.send<Schemas["UsageReport"]>(
        "GET",
        `/api/usage?group_by=${dimension}&limit=5${query}`,
      );
      const tokens = "sum(input_tokens + output_tokens + cache_read_tokens + cache_write_tokens)";
      const plain = `SELECT count(*), sum(output_tokens) FROM model_responses WHERE ${condition}`;
      const order = dimension === "day" ? `${column} DESC` : `${tokens} DESC, ${column}`;
      const shown = [...json.items, json.total].map((sums) => `${sums.responses}|${sums.output_tokens}`);
      const wanted = [sql(server, `${plain} GROUP BY ${column} ORDER BY ${order} LIMIT 5`), sql(server, plain)];
      expect.soft(shown.join("\n"), `${dimension}${query}`).toBe(wanted.join("\n"));
    }
  }
});

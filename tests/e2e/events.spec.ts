import { byId, type Client, expect, ok, test, times } from "../harness/index.ts";

test("the stream starts with a snapshot, then follows its user's instances and requests", async ({ user, other }) => {
  const earlier = await user.startInstance({ session_type: "bare" });
  const waiting = await user.ask();
  await user.decide((await user.ask()).id, "deny");
  const [events, theirs] = [await user.events(), await other.events()];
  expect(await events.next("snapshot")).toMatchObject({ instances: [{ id: earlier.id }], permissions: [waiting] });
  expect(events.received[0]?.type).toBe("snapshot");

  const { id } = await user.createInstance({ session_type: "bare" });
  await events.next("instance.updated", (instance) => instance.id === id && instance.status === "running");
  const request = await user.ask({ session: id });
  expect(await events.next("permission.requested", (it) => it.id === request.id)).toEqual(request);
  const decided = await user.decide(request.id, "allow");
  expect(await events.next("permission.settled", (it) => it.id === request.id)).toEqual(decided);
  await user.act(id, "stop");
  await events.next("instance.updated", (instance) => instance.id === id && instance.status === "stopped");
  await ok(user.api.DELETE("/api/instances/{id}", byId(id)));
  expect(await events.next("instance.deleted")).toEqual({ id });
  expect(new Set(events.received.map((event) => event.id)).size).toBe(events.received.length);

  // Events keep their order, so anything of the first user's would have come before this one.
  const marker = await other.ask();
  await theirs.next("permission.requested");
  expect(theirs.received.filter(({ type }) => type !== "heartbeat")).toMatchObject([
    { type: "snapshot", data: { instances: [], permissions: [] } },
    { type: "permission.requested", data: { id: marker.id } },
  ]);
});

test("an expiry is announced though nobody waits for it", async ({ user }) => {
  const events = await user.events();
  await events.next("snapshot");
  const { id } = await user.ask({ timeout: 1 });
  expect(await events.next("permission.settled")).toMatchObject({ id, status: "expired" });
});

test("streams opened in mid-activity all end up with the true pending list", async ({ user }) => {
  const streams = await times(12, async (n) => {
    const { id } = await user.ask();
    const opening = user.events();
    if (n % 2) await user.decide(id, "deny");
    return opening;
  });
  const { items } = await ok(user.api.GET("/api/permissions", { params: { query: { status: "pending" } } }));
  expect(items).toHaveLength(6);

  for (const stream of streams) {
    await expect.poll(() => stream.pending).toEqual(new Set(items.map(({ id }) => id)));
  }
});

interface Page {
  items: unknown[];
  next_cursor: string | null;
}

async function* pages(client: Client, path: string, limit: number): AsyncIterable<Page> {
  let cursor: string | null = "";
  while (cursor !== null) {
    const query: string = `?limit=${limit}${cursor && `&cursor=${encodeURIComponent(cursor)}`}`;
    const { status, json } = await client.send<Page>("GET", path + query);
    expect(status, path + query).toBe(200);
    yield json;
    cursor = json.next_cursor;
  }
}

test("every list pages through each item once", async ({ server, user }) => {
  await times(5, async (n) => {
    await user.ask();
    await user.createToken("read");
    await user.send("PUT", `/api/me/env/NAME_${n}`, { json: { value: "x" } });
    await user.act((await user.startInstance({ session_type: "bare" })).id, "stop");
  });
  const own = ["/api/permissions", "/api/tokens", "/api/me/env", "/api/instances", "/api/audit"];
  const lists = [...own.map((path) => [user, path] as const), [await server.admin(), "/api/users"] as const];

  for (const [client, path] of lists) {
    const whole = (await client.send<Page>("GET", `${path}?limit=200`)).json;
    expect(whole.next_cursor, path).toBeNull();
    expect(whole.items.length, path).toBeGreaterThan(1);
    const paged: unknown[][] = [];
    for await (const page of pages(client, path, 1)) paged.push(page.items);
    expect(paged, path).toEqual(whole.items.map((item) => [item]));
  }
});

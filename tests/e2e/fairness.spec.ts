// One user at their limits, and another who is served all the same. timing/floods.spec.ts says how quickly.
import { once } from "node:events";
import net from "node:net";
import { expect, expectProblem, freshAddress, type Server, test, type User, until } from "../harness/index.ts";
import { during, floodsOf } from "./floods.ts";
import { share } from "./sharing.ts";

async function expectServed(server: Server, { email, password }: User, instance: string): Promise<void> {
  const user = await server.signIn(email, password);
  const [events, terminal] = [await user.events(), await user.terminal(instance)];
  await events.next("snapshot");
  const number = Date.now();
  terminal.type(`echo $((${number} + 1))\r`);
  await terminal.waitForText(`${number + 1}`);
  await Promise.all([events.close(), terminal.close()]);
}

test("past a user's sockets comes 429, for them alone and until one closes", async ({ server, user, other }) => {
  const { id } = await other.startInstance({ session_type: "bare" });
  await share(other, id, user, "view");
  for (const [path, most, open] of [
    ["/api/events", 128, () => user.events()],
    [`/api/instances/${id}/terminal`, 16, () => user.terminal(id)],
  ] as const) {
    const sockets = [];
    while (sockets.length < most) sockets.push(await open());
    const refusal = await user.handshake(path);
    expectProblem(refusal, 429, new RegExp(`${most} .*limit`));
    expect(refusal.headers["retry-after"]).toBe("1");
    await expectServed(server, other, id);
    await Promise.all(sockets.map((socket) => socket.close()));
    await until("a free place", async () => (await user.handshake(path)).status === 101);
  }
});

test("another user signs in and types during each kind of flood @long", async ({ startServer }) => {
  const server = await startServer();
  const [user, other] = [await server.createUser(), await server.createUser()];
  const { id } = await other.startInstance({ session_type: "bare" });
  for (const [name, flood] of Object.entries(floodsOf(server, user))) {
    const statuses = await during(flood, () => expectServed(server, other, id));
    const expected = { "5 MB writes": [200, 202, 409], sockets: [101, 429], logins: [401, 429] }[name] ?? [200];
    expect(expected, name).toEqual(expect.arrayContaining([...new Set(statuses)]));
  }
});

test("a user's open calls and an address's connections are limited @long", async ({ startServer }) => {
  const server = await startServer();
  const [user, other] = [await server.createUser(), await server.createUser()];
  const [shell, request] = [await other.startInstance({ session_type: "bare" }), await user.ask()];

  const calls = Array.from({ length: 2049 }, () => user.send("GET", `/api/permissions/${request.id}?wait=600`));
  expectProblem(await Promise.race(calls), 429, /2048 calls/);
  await expectServed(server, other, shell.id);

  const from = freshAddress();
  const sockets: net.Socket[] = [];
  while (sockets.length < 12_001) {
    const socket = net.connect({ host: "127.0.0.1", port: server.port, localAddress: from }).resume();
    sockets.push(socket.on("error", () => {}));
    await once(socket, "connect");
  }
  await until("one connection to be closed", () => sockets.some((socket) => socket.closed));
  await expectServed(server, other, shell.id);
  for (const socket of sockets) socket.destroy();
  const isLetIn = () => server.client(other.token, { from }).send("GET", "/api/me");
  await until("a free place", () => isLetIn().catch(() => undefined));

  await server.kill("SIGTERM");
  const answers = await Promise.all(calls);
  expect(answers.filter(({ status }) => status === 429)).toHaveLength(1);
});

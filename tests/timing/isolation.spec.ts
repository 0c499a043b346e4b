// Times starts, the isolation check and forwarded ports. Nothing here asserts a time.
import { once } from "node:events";
import { connect } from "node:net";
import { finished } from "node:stream/promises";
import { forwarding, serveInside } from "../e2e/forward.ts";
import { ROWS } from "../e2e/isolation/rows.ts";
import { ok, test } from "../harness/index.ts";
import { time } from "./time.ts";

for (const row of ["root", "uids and Landlock"] as const) {
  test(`starts and the isolation check (${row})`, async ({ startServer }) => {
    const server = await startServer(ROWS[row]());
    const admin = await server.admin();
    const users = [];
    for (let count = 0; count < 5; count++) users.push(await server.createUser());
    const fresh = users.values();
    await time(`${row}: a user's first shell`, users.length, async () => fresh.next().value?.shell());
    await time(`${row}: a further shell`, 20, () => admin.shell());
    await time(`${row}: the isolation check`, 5, () => ok(admin.api.POST("/api/system/isolation")));
  });
}

test("a forwarded port", async ({ user }) => {
  await serveInside(user, "net.createServer({ noDelay: true }, (socket) => socket.pipe(socket))", 7000);
  const { program, port } = await forwarding(user, 7000);
  const open = () => connect({ port, host: "127.0.0.1", noDelay: true, allowHalfOpen: true });
  const echo = (bytes: Buffer) => finished(open().end(bytes).resume());

  await time("a new connection and one byte back", 100, () => echo(Buffer.from("x")));
  await time("100 connections at once", 5, () =>
    Promise.all(Array.from({ length: 100 }, () => echo(Buffer.from("x")))),
  );
  const kept = open();
  await time("100 round trips on an open connection", 5, async () => {
    for (let trip = 0; trip < 100; trip++) await Promise.all([once(kept, "data"), kept.write("x")]);
  });
  kept.destroy();
  await time("64 MiB there and back", 3, () => echo(Buffer.alloc(64 << 20)));
  await program.kill("SIGINT");
});

// `agentwire forward`, from the real command to a server inside a sandbox.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, expectProblem, ok, type Program, test } from "../harness/index.ts";
import { forwarding, serveInside, startForward } from "./forward.ts";
import { localService } from "./isolation/machine.ts";

const GREETER = 'http.createServer((_, response) => response.end("hello from " + process.env.AGENTWIRE_USER_ID))';
/** Answers only once the caller has said all, with the bytes that it got and their digest. */
const DIGESTER = `net.createServer({ allowHalfOpen: true }, (socket, chunks = []) =>
  socket.on("data", (chunk) => chunks.push(chunk)).on("end", (all = Buffer.concat(chunks)) =>
    socket.end(Buffer.concat([all, crypto.createHash("sha256").update(all).digest()]))))`;

const get = async (port: number) =>
  (await fetch(`http://127.0.0.1:${port}`, { headers: { connection: "close" } })).text();
const started: Program[] = [];
test.afterEach(() => Promise.all(started.splice(0).map((program) => program.kill("SIGINT"))));

test("each user reaches the dev server in their own sandbox, on either loopback", async ({ user, other }) => {
  for (const [owner, address] of [
    [user, "127.0.0.1"],
    [other, "::1"],
  ] as const) {
    await serveInside(owner, GREETER, 5173, address);
    const { program, port } = await forwarding(owner, 5173);
    started.push(program);
    const answers = await Promise.all(Array.from({ length: 20 }, () => get(port)));
    expect(new Set(answers)).toEqual(new Set([`hello from ${owner.id}`]));
  }
});

test("megabytes arrive whole in both directions, across a half-close", async ({ user }) => {
  await serveInside(user, DIGESTER, 7000);
  const { program, port } = await forwarding(user, 7000);
  started.push(program);
  const sent = randomBytes(8 << 20);
  const answer = await buffer(connect({ port, host: "127.0.0.1", allowHalfOpen: true }).end(sent));
  expect(answer.equals(Buffer.concat([sent, createHash("sha256").update(sent).digest()]))).toBe(true);
});

test("a closed port is named once, and works when its server comes up", async ({ user }) => {
  const { program, port } = await forwarding(user, 3000);
  started.push(program);
  for (const _ of [1, 2]) await expect(get(port)).rejects.toThrow();
  await serveInside(user, GREETER, 3000);
  expect(await get(port)).toContain("hello");
  expect(program.stderr).toBe("warning: Nothing listens on port 3000 in your sandbox.\n");
});

test("it does not lead to the host's loopback, and a port that is taken here is refused", async ({ user }) => {
  const service = await localService("the host's");
  try {
    const { program, port } = await forwarding(user, service.port);
    started.push(program);
    await expect(get(port)).rejects.toThrow();
    const { code, stderr } = await startForward(user.url, user.token, `${service.port}`).outcome();
    expect([code, stderr]).toEqual([1, expect.stringContaining(`cannot listen on port ${service.port} here`)]);
  } finally {
    service.close();
  }
  expectProblem(await user.send("GET", "/api/me/forward?port=0"), [400, 422], /port/);
});

test("revoking the token closes its connections, and ends the command", async ({ user }) => {
  await serveInside(user, "net.createServer((socket) => socket.write('open'))", 7001);
  const { id, token } = await ok(user.api.POST("/api/tokens", { body: { name: "laptop", scopes: ["instances"] } }));
  const { program, port } = await forwarding({ url: user.url, token }, 7001);
  started.push(program);
  const connection = connect(port, "127.0.0.1");
  await once(connection, "data");
  const closed = once(connection, "close");
  await ok(user.api.DELETE("/api/tokens/{id}", { params: { path: { id } } }));
  await closed;
  await expect(get(port)).rejects.toThrow();
  expect(await program.outcome()).toMatchObject({ code: 1, stderr: expect.stringContaining("agentwire login") });
});

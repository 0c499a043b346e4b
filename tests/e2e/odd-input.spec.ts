// NULs, broken characters, deep nesting and formulas, on each way that text takes through the product.
import { readFileSync } from "node:fs";
import { byId, expect, expectProblem, ok, test, until } from "../harness/index.ts";
import { CLAUDE, tool } from "./claude.ts";

const nested = (depth: number) => `${"[".repeat(depth)}${"]".repeat(depth)}`;

test("an agent's broken characters and deep input reach the card, the turn and the transcript", async ({
  user,
  model,
}) => {
  const instance = await user.startInstance(CLAUDE);
  const play = model.script([
    tool("Write", { file_path: "odd.txt", content: "nul \0 cut \ud83d end" }),
    tool("NoSuchTool", { deep: JSON.parse(nested(122)) }),
    { text: "Said \0 and \ud83d." },
  ]);
  await user.prompt(instance.id, play.prompt);
  const request = await user.pendingRequest(instance.id);
  expect(request.details.content).toBe("nul \0 cut \ufffd end");
  await user.decide(request.id, "allow");
  expect((await user.waitForTurn(instance.id)).last_turn?.message).toMatch(/^Said . and \ufffd\.$/);
  expect(readFileSync(user.hostPath(instance, "odd.txt"), "utf8")).toBe("nul \0 cut \ufffd end");

  const transcript = async () => (await ok(user.api.GET("/api/instances/{id}/transcript", byId(instance.id)))).items;
  await until("the last message", async () => (await transcript()).at(-1)?.text === "Said \0 and \ufffd.");
  expect((await transcript()).filter(({ kind }) => kind === "tool")).toHaveLength(2);
});

test("a body is an object, no deeper than every answer that quotes it can be", async ({ server, user }) => {
  const admin = await server.admin();
  expectProblem(await admin.send("PATCH", `/api/users/${user.id}`, { json: [true, true] }), 422, /object/);

  const ask = (depth: number) =>
    user.send("POST", "/api/permissions/request?wait=0", {
      body: `{"operation":"x","details":{"a":${nested(depth)}}}`,
    });
  expect((await ask(78)).status).toBe(202);
  expectProblem(await ask(79), 422, /80 levels/);
});

test("an upload that announces too many bytes is refused before it is sent", async ({ user }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const headers = { "content-length": `${5 * 2 ** 30}` };
  for (const path of [`/api/instances/${id}/files?name=a`, "/api/projects/bundle?name=a"]) {
    expectProblem(await user.send("POST", path, { body: "a", headers }), 413, /MiB/);
  }
  expect((await ok(user.api.GET("/api/projects"))).items).toEqual([]);
});

test("junk on a terminal's socket harms nothing, and any bytes reach the program", async ({ user }) => {
  const { instance, terminal } = await user.shell();
  const sizes = [0, 1, 65_535, 65_536, -1, 1.5, null].map((n) => JSON.stringify({ type: "resize", cols: n, rows: n }));
  const acks = ["0", "18446744073709551615", "1e400"].map((bytes) => `{"type":"ack","bytes":${bytes}}`);
  terminal.type("stty raw -echo; echo raw$?; head -c 256 > typed; stty sane; echo done$?\r");
  await terminal.waitForText("raw0");
  for (const junk of [...sizes, ...acks, "", "\0", nested(100_000), '{"type":"exit"}']) terminal.socket.send(junk);
  terminal.resize(80, 24);
  const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
  terminal.type(bytes);
  await terminal.waitForText("done0");
  expect(readFileSync(user.hostPath(instance, "typed"))).toEqual(bytes);

  terminal.type(Buffer.alloc(2 ** 20 + 1));
  await terminal.closed;
  expect((await user.instance(instance.id)).status).toBe("running");
});

test("no cell of an export is a formula, wherever a spreadsheet splits it", async ({ server, user }) => {
  const formula = "=1+1,@a;-2";
  const body = { name: formula, path: "/work", agent_type: "claude" };
  const { id, token } = await ok(user.api.POST("/api/instances/register", { body }));
  const tokens = { input: 1, output: 1, cache_read: 0, cache_write: 0, reasoning: 0 };
  const usage = [{ key: "a", at: new Date().toISOString(), model: `\0 ${formula}\r+3\t=4`, tokens }];
  await ok(server.client(token).api.POST("/api/instances/{id}/report", { ...byId(id), body: { usage } }));
  await user.decide((await user.ask({ session: id, operation: formula })).id, "deny", `"\n${formula}`);

  for (const path of ["/api/usage?format=csv", "/api/audit?format=csv"]) {
    const { text } = await user.send("GET", path);
    expect(text).toContain("'=1+1");
    const byCommas = [...text.matchAll(/"((?:[^"]|"")*)"|[^,\r\n]+/g)].map(([cell, quoted]) => quoted ?? cell);
    const cells = [...byCommas, ...text.split(/[;\t\r\n]/)];
    expect(cells.filter((cell) => /^[\s"]*[=+@-]/.test(cell))).toEqual([]);
  }
  await user.act(id, "stop");
});

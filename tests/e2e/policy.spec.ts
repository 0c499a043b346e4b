// Policy's way through the runner and the server, with shells. The commands that it stops are harmless stand-ins.
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, ok, test, type User, until } from "../harness/index.ts";
import { type Instance, writeAs } from "./claude.ts";
import { auditOf } from "./rules.ts";

const SHELL = { session_type: "bare" } as const;
const PATTERNS = ".agentwire/hooks/damage-control/patterns.yaml";

const submit = (user: User, { id }: Instance, text: string) =>
  user.send("POST", `/api/instances/${id}/prompt`, { json: { text } });

const refusal = (cause: string) => ({
  status: 403,
  json: { code: "command_refused", detail: expect.stringContaining(cause) },
});

async function run(user: User, shell: Instance, line: string): Promise<void> {
  const done = user.hostPath(shell, "done");
  rmSync(done, { force: true });
  await user.prompt(shell.id, `${line}; touch ${shell.path}/done`);
  await until(`the end of ${line}`, () => existsSync(done));
}

test("a line for a shell is judged from where that shell is, through its symlinks", async ({ user }) => {
  const shell = await user.startInstance(SHELL);
  writeAs(user, join(user.home, ".ssh/work"), "a made-up key");
  await run(user, shell, "mkdir sub && cd sub");
  symlinkSync("/home/agent/.ssh/work", user.hostPath(shell, "sub/notes.txt"));
  expect(await submit(user, shell, "cat *.txt")).toMatchObject(refusal("/home/agent/.ssh/work"));
  expect(await user.output(shell.id)).not.toContain("a made-up key");

  const first = await user.send("POST", "/api/instances", { json: { ...SHELL, prompt: "cat ~/.ssh/work" } });
  expect(first).toMatchObject(refusal("damage-control:credentials"));
});

test("a line that damage control asks about waits for a person", async ({ user }) => {
  const shell = await user.startInstance(SHELL);
  const history = user.hostPath(shell, ".git");
  writeAs(user, join(history, "HEAD"), "");

  const denied = submit(user, shell, "rm -rf .git");
  await user.decide((await user.pendingRequest(shell.id)).id, "deny", "keep it");
  expect(await denied).toMatchObject(refusal("keep it"));
  expect(existsSync(history)).toBe(true);

  const allowed = submit(user, shell, "rm -rf .git");
  await user.decide((await user.pendingRequest(shell.id)).id, "allow");
  expect((await allowed).status).toBe(200);
  await until("the deletion", () => !existsSync(history));
});

test("a user's patterns.yaml holds from the next call, and a broken one stops all", async ({ user, other }) => {
  const [shell, theirs] = await Promise.all([user.startInstance(SHELL), other.startInstance(SHELL)]);
  const file = join(user.home, PATTERNS);
  writeAs(user, file, "bashToolPatterns:\r\n  - {pattern: ^uname, reason: Not here}\r\nzeroAccessPaths: ['*.csv']\r\n");
  expect(await submit(user, shell, "un'am'e")).toMatchObject(refusal("Not here"));
  expect(await submit(user, shell, "cat a.csv")).toMatchObject(refusal("user:patterns.yaml:3"));
  expect((await submit(other, theirs, "uname")).status).toBe(200);

  writeAs(user, file, "bashToolPatterns:\n  - pattern: '('\n");
  expect(await submit(user, shell, "true")).toMatchObject(refusal("line 2"));
  rmSync(file);
  expect((await submit(user, shell, "uname")).status).toBe(200);
});

test("the team's patterns.yaml is beside config.yaml, and a broken one stops the start", async ({ createServer }) => {
  const server = createServer({});
  const file = join(server.home, PATTERNS);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, "zeroAccessPaths:\n  - ../a\n");
  expect(await server.run(["serve", "--listen", "127.0.0.1:0"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/patterns\.yaml: .* line 2/),
  });

  writeFileSync(file, "bashToolPatterns: [{pattern: deploy}]\n");
  await server.start();
  const body = { operation: "Bash", details: { command: "make deploy" } };
  const request = await ok((await server.admin()).api.POST("/api/permissions/request", { body }));
  expect(request).toMatchObject({ status: "denied", rule: "team:patterns.yaml:1" });
});

test("a user's scripts get each event, and one that fails denies the call", async ({ user }) => {
  await user.act((await user.startInstance(SHELL)).id, "stop");
  const script = join(user.home, ".agentwire/hooks/guard");
  writeAs(user, script, '#!/bin/sh\nif tee -a ~/events | grep -q hostname; then echo "Not that." >&2; exit 1; fi\n');
  chmodSync(script, 0o755);
  const log = join(user.home, "events");
  const events = () =>
    (existsSync(log) ? readFileSync(log, "utf8").split("\n").slice(0, -1) : []).map((l) => JSON.parse(l));
  const event = (type: string) => until(type, () => events().find((event) => event.type === type));

  const shell = await user.startInstance(SHELL);
  expect(await event("instance.started")).toMatchObject({
    instance_id: shell.id,
    agent_type: "bare",
    path: shell.path,
  });
  expect(await submit(user, shell, "hostname")).toMatchObject(refusal("Not that."));
  expect((await event("tool.before")).data).toMatchObject({ operation: "Bash", details: { command: "hostname" } });
  expect((await submit(user, shell, "true")).status).toBe(200);
  const audit = await auditOf(user, "action=permission.denied");
  expect(audit.map(({ details }) => details.rule)).toEqual(["hook:guard"]);

  await user.act(shell.id, "stop");
  expect((await event("instance.ended")).data.status).toBe("stopped");
});

test("say becomes an event for the owner, but not from a worker", async ({ user }) => {
  const [events, shell] = await Promise.all([user.events(), user.shell()]);
  const { instance } = shell;
  expect(await shell.run(`say "It's done." && agentwire say -1 again`)).toEqual({ code: 0, output: "" });
  const said = (text: string) => events.next("instance.said", (data) => data.text === text);
  expect(await said("It's done.")).toMatchObject({ instance_id: instance.id, instance_name: instance.name });
  await said("-1 again");

  const worker = await user.startInstance({ agent_type: "claude", session_type: "worker" });
  const refused = await user.send("POST", `/api/instances/${worker.id}/say`, { json: { text: "Hello." } });
  expect(refused).toMatchObject({ status: 403, json: { detail: expect.stringContaining("worker") } });
});

test("safety check needs no server, and status and logs read the audit log", async ({ user }) => {
  const shell = await user.shell();
  const check = (line: string) => shell.run(`AGENTWIRE_URL= agentwire safety check --json '${line}'`);
  for (const [line, decision, code] of [
    ["rm -rf dist", "allow", 0],
    ["rm -rf ../other", "ask", 3],
    ["cat ~/.ssh/id_rsa", "deny", 1],
  ] as const) {
    const checked = await check(line);
    expect(checked.code).toBe(code);
    expect(JSON.parse(checked.output)).toEqual({ decision, reason: expect.any(String), rule: expect.any(String) });
  }

  await submit(user, shell.instance, "cat ~/.ssh/id_rsa");
  const { token } = await ok(user.api.POST("/api/tokens", { body: { name: "safety", scopes: ["read"] } }));
  const safety = (words: string) => shell.run(`AGENTWIRE_TOKEN=${token} agentwire safety ${words}`);
  expect((await safety("logs --denied")).output).toMatch(/Z +denied +damage-control:credentials +Bash cat ~\/\.ssh/);
  expect(JSON.parse((await safety("status --json")).output)).toMatchObject({
    outcomes: { denied: 1 },
    denied_by: { "damage-control:credentials": 1 },
  });
  expect(await shell.run("AGENTWIRE_TOKEN= agentwire safety logs")).toEqual({
    code: 1,
    output: expect.stringContaining("AGENTWIRE_TOKEN"),
  });
});

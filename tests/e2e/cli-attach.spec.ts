import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, expect, ok, type User, until } from "../harness/index.ts";
import type { Pty } from "../harness/pty.ts";
import { type Laptop, PREFIX, test } from "./cli.ts";

const BANNER = "Ctrl-] a to answer";

async function attachToShell(laptop: Laptop, user: User, flags: string[] = []) {
  const shell = await user.shell({ name: "work" });
  const pty = laptop.open(["attach", "-s", "work", ...flags], { cols: 90, rows: 20 });
  await pty.shows("Ctrl-] d detaches");
  return { pty, shell, id: shell.instance.id };
}

let echoes = 0;
/** Once this returns, the desk has dealt with all earlier keys. */
async function expectTyping(pty: Pty): Promise<void> {
  pty.type(`\x15echo echo-$((${++echoes}))-back\r`);
  await pty.shows(`echo-${echoes}-back`);
}

async function openCard(pty: Pty, wanted: string | RegExp = "Allow?"): Promise<void> {
  await pty.shows(BANNER);
  pty.type(`${PREFIX}a`);
  await pty.shows(wanted);
}

const outcome = (user: User, id: string, wait?: number) =>
  ok(user.api.GET("/api/permissions/{id}", { params: { path: { id }, query: { wait } } }));

function expectRestored(pty: Pty): void {
  expect(pty.hasFirstSettings).toBe(true);
  expect(pty.xterm.buffer.active.type).toBe("normal");
  expect(pty.xterm.modes).toMatchObject({
    mouseTrackingMode: "none",
    bracketedPasteMode: false,
    applicationCursorKeysMode: false,
    sendFocusMode: false,
  });
  expect(pty.raw.lastIndexOf("\x1b[?25h")).toBeGreaterThan(pty.raw.lastIndexOf("\x1b[?25l"));
}

test("attach is raw, follows the window's size, keeps both scrollbacks, and detaches", async ({ cli, user }) => {
  const shell = await user.shell({ name: "work" });
  shell.terminal.type("seq -f 'earlier %g.' 60\r");
  await shell.terminal.waitForText("earlier 60.");
  const pty = cli.openProgram(["sh", "-c", 'echo my own line; exec "$0" attach work', BINARY], { cols: 90, rows: 20 });
  await pty.shows("earlier 60.");

  pty.type("stty size; sleep 600\r");
  await pty.shows("20 90");
  pty.type("\x03");
  pty.resize(70, 15);
  await until("the size to arrive", () => {
    pty.type("stty size\r");
    return pty.screen.includes("15 70");
  });
  pty.type(`printf 'ready %s\\n' now; head -c 2 | od -An -tx1\r`);
  await pty.shows("ready now");
  pty.type(`${PREFIX}${PREFIX}\r`);
  await pty.shows("1d 0a");

  pty.type(`${PREFIX}d`);
  expect(await pty.ended()).toBe(0);
  expect(pty.screen).toMatch(/1d 0a\n.*\nDetached\. Come back with `agentwire attach -s work`\.$/);
  for (const line of ["my own line", "earlier 1.", "earlier 30."]) expect(pty.text.split(line), line).toHaveLength(2);
  expectRestored(pty);
  expect((await user.instance(shell.instance.id)).status).toBe("running");
});

test("the terminal is given back on every way out", async ({ laptop, user }) => {
  const ways: [string, number, (pty: Pty, id: string, token: string) => unknown, string][] = [
    ["detach", 0, (pty) => pty.type(`${PREFIX}d`), "Detached"],
    ["exit", 7, (pty) => pty.type("\r"), "exit has ended with code 7."],
    ["term", 143, (pty) => pty.signal("SIGTERM"), ""],
    ["hup", 129, (pty) => pty.signal("SIGHUP"), ""],
    ["revoked", 1, (_, __, token) => user.send("DELETE", `/api/tokens/${token}`), "was revoked"],
  ];
  for (const [name, code, leave, farewell] of ways) {
    await test.step(name, async () => {
      const [{ id }, token] = await Promise.all([
        user.startInstance({ session_type: "bare", name }),
        user.createToken("read", "instances"),
      ]);
      const pty = laptop.use(user.url, token.token).open(["attach", name]);
      await pty.shows("Ctrl-] d detaches");
      pty.type("printf '\\e[?1049h\\e[?1003h\\e[?1004h\\e[?2004h\\e[?1h\\e[?25lfull %s' screen; read; exit 7\r");
      await pty.shows("full screen");
      expect([pty.hasFirstSettings, pty.xterm.modes.mouseTrackingMode]).toEqual([false, "any"]);

      await leave(pty, id, token.id);
      expect(await pty.ended(), pty.text).toBe(code);
      expect(pty.screen).toContain(farewell);
      expectRestored(pty);
    });
  }
});

test("a suspended attach gives the terminal back until it goes on", async ({ cli, user }) => {
  const { pty } = await attachToShell(cli, user);
  await expectTyping(pty);
  pty.signal("SIGTSTP");
  await until("cooked mode", () => pty.hasFirstSettings);
  await until("raw mode", () => {
    pty.signal("SIGCONT");
    return !pty.hasFirstSettings;
  });
  await expectTyping(pty);
});

test("started in the background, attach gives back the shell's settings and not its editor's", async ({
  cli,
  user,
}) => {
  await user.shell({ name: "work" });
  const pty = cli.openProgram(["bash", "--norc", "-i"]);
  // The job starts only once the line editor has the terminal again.
  await pty.answer(
    "bash-",
    `set -b; stty -g > found; (until [ -e go ]; do sleep 0.05; done; ${BINARY} attach -s work; stty -g > left) &`,
  );
  await pty.shows(/\[1\] \d+\nbash-/);
  writeFileSync(join(cli.cwd, "go"), "");
  await pty.answer("Stopped", "fg; exit");
  await pty.shows("Ctrl-] d detaches");
  pty.type(`${PREFIX}d`);
  await pty.ended();
  const settings = readFileSync(join(cli.cwd, "left"), "utf8");
  expect(settings).toBe(readFileSync(join(cli.cwd, "found"), "utf8"));
});

test("a request is answered in place, and no key for the program answers it", async ({ laptop, user }) => {
  const { pty, id } = await attachToShell(await laptop.useToken(user, "read", "instances", "approve"), user);
  const details = { command: "make deploy\x1b[2K\rls" };
  const request = await user.ask({ session: id, operation: "deploy", details });
  await user.ask({ operation: "not this instance's" });
  await pty.shows(`Approval needed: deploy make deploy\\u{1b}[2K\\rls · ${BANNER}`);

  pty.type(`y\ra\ry\r\x1b[200~${PREFIX}ay\r\x1b[201~`);
  await expectTyping(pty);
  expect((await outcome(user, request.id)).status).toBe("pending");
  expect(pty.text.split(BANNER), "the banner does not scroll").toHaveLength(2);

  await openCard(pty);
  expect(pty.screen).toMatch(/^ work asks: deploy\n[\s\S]*\ncommand:\n│ make deploy\\u\{1b\}\[2K\\rls\n/);
  await user.prompt(id, "seq -f 'behind %g.' 40");
  await user.waitForOutput(id, "behind 40.");
  pty.type("n not on a Friday\r");
  expect(await outcome(user, request.id, 20)).toMatchObject({ status: "denied", reason: "not on a Friday" });
  await pty.shows("behind 40.");
  expect(pty.text).toContain("behind 1.");
  expect(pty.text).not.toMatch(/asks:|Friday|Approval needed/);

  const [first, second] = [await user.ask({ session: id }), await user.ask({ session: id, operation: "publish" })];
  await pty.shows("2 approvals needed");
  await openCard(pty);
  await user.decide(first.id, "deny");
  await pty.answer("settled elsewhere", "y");
  await pty.shows("Approval needed: publish");
  expect((await outcome(user, second.id)).status).toBe("pending");
  await openCard(pty);
  pty.type("y\r");
  expect(await outcome(user, second.id, 20)).toMatchObject({ granted: true, decided_by: { id: user.id } });
});

test("a login that cannot approve only reads a request, until --approve has the password", async ({ cli, user }) => {
  const { pty, id } = await attachToShell(cli, user);
  const question = { id: "q", question: "Which colour?", options: [{ label: "Red" }, { label: "Blue" }] };
  const request = await user.ask({ session: id, operation: "AskUserQuestion", details: { questions: [question] } });
  await openCard(pty, "This login cannot approve");
  pty.type("2\r");
  await pty.shows(BANNER);
  expect((await outcome(user, request.id)).status).toBe("pending");

  const approving = cli.open(["attach", "work", "--approve"]);
  await approving.answer("Password of", user.password);
  await openCard(approving, "2. Blue");
  approving.type("2\r");
  expect((await outcome(user, request.id, 20)).answers).toEqual([{ question_id: "q", values: ["Blue"] }]);
  approving.type(`${PREFIX}d`);
  expect(await approving.ended()).toBe(0);
  const tokens = await ok(user.api.GET("/api/tokens"));
  expect(tokens.items.flatMap(({ scopes }) => scopes)).toEqual(["read", "instances"]);
});

test("--watch neither types nor resizes, and crops a wider screen", async ({ cli, user }) => {
  const { pty, shell } = await attachToShell(cli, user, ["--watch"]);
  pty.type("touch typed\r");
  await pty.hides("detaches");
  shell.terminal.type("clear; printf 'x%.0s' $(seq 110); echo; stty size\r");
  await pty.shows(/^x{90}\n40 120$/m);
  expect((await shell.run("ls")).output).toBe("");
});

test("attach and wait outlast a server that is killed, which other commands report in one line", async ({
  laptop,
  startServer,
}) => {
  const server = await startServer();
  const user = await server.createUser();
  const { pty, id } = await attachToShell(await laptop.useToken(user, "read", "instances", "approve"), user);
  await expectTyping(pty);
  const waiting = laptop.open(["wait", "-s", "work", "--turn", "99"]);
  await waiting.shows("work has not ended that turn");

  await server.kill();
  await pty.shows("The connection is lost");
  await waiting.shows("The server is away");
  pty.type("touch blind\r");
  await pty.shows("that key was not sent");
  for (const args of [["list"], ["send", "-s", "work", "hi"], ["attach", "work"], ["approvals"], ["login"]]) {
    await laptop.refuses(args, /cannot reach http:\S+ nothing listens there; start `agentwire serve`/);
  }

  await server.start();
  await pty.hides("Ctrl-] d");
  await expectTyping(pty);
  expect(await user.output(id)).not.toContain("blind");
  await user.ask({ session: id });
  await pty.shows(BANNER);
  await user.act(id, "stop");
  expect(await waiting.ended()).toBe(1);
  expect(waiting.screen).toBe("work ended first.");
});

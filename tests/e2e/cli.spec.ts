import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GitHost } from "../harness/git-host.ts";
import { BINARY, bash, expect, Hold, ok, type Schemas } from "../harness/index.ts";
import { type Laptop, PREFIX, test } from "./cli.ts";
import { reaching } from "./projects.ts";

const HOSTILE = "a\x1b]0;owned\x07\x1b[2J\u202eb";
const SHOWN = "a\\u{1b}]0;owned\\u{7}\\u{1b}[2J\\u{202e}b";

/** A repository on the laptop, with one commit, which becomes the working directory. */
function checkOut(laptop: Laptop, name: string): (...args: string[]) => void {
  laptop.cwd = join(laptop.home, name);
  mkdirSync(laptop.cwd);
  const identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
  const git = (...args: string[]) => execFileSync("git", [...identity, ...args], { cwd: laptop.cwd, env: laptop.env });
  writeFileSync(join(laptop.cwd, "README.md"), "Committed\n");
  git("init", "--quiet", "--initial-branch", "main");
  git("add", ".");
  git("commit", "--message", "First");
  return git;
}

test("a shell through new, list, send, output, kill and restart", async ({ cli, user }) => {
  expect(await cli.run(["list"])).toMatch(/^Nothing is running.*$/);
  expect(await cli.run(["new", "-s", "my shell", "--bare"])).toMatch(/^my shell is running: .*, prompted, in \//);
  const [{ id }] = await cli.json(["list"]);
  expect(await cli.run(["list"])).toMatch(
    /^NAME +AGENT +MODE +STATE +FOR +WHERE\nmy shell +bare +prompted +\w+ +\w+ +\//,
  );

  expect(await cli.run(["send", "-s", "my shell", "seq", "1001", "1005"])).toBe("Sent to my shell as turn 1.");
  await user.waitForOutput(id, /1005\n.+/);
  expect(await cli.run(["output", "-s", id, "-n", "3"])).toMatch(/^1004\n1005\n.+$/);
  expect((await cli.pipe(["send", "-s", "my shell"], "echo piped $((6 * 7))\n")).code).toBe(0);
  await user.waitForOutput(id, "piped 42");
  expect((await cli.json(["output", "-s", "my shell"])).text).toContain("piped 42");

  expect(await cli.run(["kill", "-s", "my shell"])).toBe("Stopped my shell.");
  expect(await cli.json(["list"])).toEqual([]);
  expect(await cli.run(["list", "--all"])).toMatch(/my shell +bare +prompted +stopped/);
  await cli.refuses(["send", "-s", "my shell", "true"], /not running|stopped|ended/);
  expect(await cli.run(["restart", "-s", "my shell"])).toMatch(/^my shell is running/);
  expect(await cli.json(["kill", "-s", "my shell", "--delete"])).toMatchObject({ id, status: "stopped" });
  expect(await cli.json(["list", "--all"])).toEqual([]);
});

test("a mistake gets one helpful line", async ({ cli, user }) => {
  await user.startInstance({ session_type: "bare", name: "fix-login" });
  await ok(user.api.POST("/api/projects", { body: { name: "shop" } }));
  const withSession = ["attach", "send", "output", "wait", "kill", "fork", "restart", "recreate", "approvals"];
  for (const command of withSession) {
    await cli.refuses([command, "-s", "fix-logni"], /no instance is named `fix-logni`; did you mean `fix-login`\?/);
  }
  const mistakes: [string[], RegExp][] = [
    [["kill", "-s", "../me?a=b"], /`agentwire list --all` shows them/],
    [["new", "-s", "shpo/idea"], /no project is named `shpo`; did you mean `shop`/],
    [["new", "-s", "shop/"], /no branch/],
    [["new", "-s", "fix-login", "--bare"], /already has this name/],
    [["new", "-a", "clod"], /one of: claude/],
    [["new", "--roles", "developer,wroker"], /wroker/],
    [["roles", "wroker"], /did you mean `worker`/],
    [["approve", "12345678"], /no waiting request/],
    [["attach", "fix-login"], /needs a terminal/],
    [["output", "-s", "fix-login", "-n", "0"], /lines/],
    [["projects", "add", "nowhere"], /neither a directory nor a git address/],
    [["dev"], /not a git repository/],
  ];
  for (const [args, line] of mistakes) await cli.refuses(args, line);
  expect(await cli.run(["lsit"], 2)).toMatch(/similar subcommands? exists?.*'list'/);
  expect(await cli.run(["new", "--bypass", "--prompted"], 2)).toContain("cannot be used with");
  await cli.use(user.url, "awt_guess").refuses(["list"], /wrong.*agentwire login/);
});

test("colour is for a terminal, and others' text stays text everywhere", async ({ cli, user }) => {
  const request = await user.ask({ operation: "deploy", details: { command: HOSTILE, [HOSTILE]: [HOSTILE] } });
  const short = request.id.slice(-8);
  const colourful = cli.open(["approvals"]);
  await colourful.ended();
  expect(colourful.raw).toContain(`\x1b[1m${short}\x1b[0m`);
  expect(colourful.text).toContain(`deploy ${SHOWN}`);

  const printable = /^[ -~│\r\n]+$/;
  for (const args of [["approvals"], ["approvals", short], ["approvals", "--json"]]) {
    expect((await cli.pipe(args)).stdout).toMatch(printable);
  }
  expect((await cli.json(["approvals", short])).details).toEqual(request.details);
  cli.env.NO_COLOR = "1";
  const plain = cli.open(["approvals", short]);
  await plain.ended();
  expect(plain.raw).toMatch(printable);
  expect(plain.text).toContain(`command:\n│ ${SHOWN}\n${SHOWN}:`);
});

test("approve and deny take a token that may, or the password", async ({ cli, user }) => {
  const { id } = await user.startInstance({ session_type: "bare", name: "work" });
  const send = ["send", "-s", "work", "git push --force"];
  const held = cli.pipe(send);
  const first = await user.pendingRequest(id);
  await user.ask();
  expect(await cli.run(["approvals", "-s", "work"])).toMatch(
    /^ID +INSTANCE +FOR +REQUEST\n\w{8} +work +\w+ +Bash git push --force$/,
  );
  await cli.refuses(["approve", first.id], /takes your password.*\/approvals\//, user.password);

  const pty = cli.open(["approve", first.id.slice(-8), "--remember", "instance"]);
  await pty.answer(/command:\n│ git push --force\nPassword of/, user.password);
  expect([await pty.ended(), pty.text]).toEqual([0, expect.stringMatching(/Allowed: Bash git push --force$/)]);
  expect([(await held).code, (await cli.pipe(send)).code], "it is sent, and remembered").toEqual([0, 0]);
  expect((await ok(user.api.GET("/api/me/logins"))).items, "no login is left behind").toHaveLength(1);

  await cli.useToken(user, "read", "approve");
  const second = await user.ask();
  expect(await cli.run(["deny", second.id.slice(-8), "not", "today"])).toBe("Denied: deploy");
  expect(await cli.json(["approvals", second.id])).toMatchObject({ status: "denied", reason: "not today" });
  await cli.refuses(["approve", second.id], /already settled: denied/);

  const options = [{ label: "Red" }, { label: "Green" }, { label: "Blue" }];
  const questions = [
    { id: "a", question: "Colours?", options, multi_select: true },
    { id: "b", question: "Why?", options },
  ];
  const asked = await user.ask({ session: id, operation: "AskUserQuestion", details: { questions } });
  await cli.refuses(["approve", asked.id, "--answer", "1"], /this request has 2/);
  await cli.refuses(["approve", asked.id, "--answer", "4", "--answer", "1"], /No option has that number/);
  const { answers } = await cli.json(["approve", asked.id, "--answer", "3, 1", "--answer", "Why not"]);
  expect(answers.map(({ values }: Schemas["QuestionAnswer"]) => values)).toEqual([["Red", "Blue"], ["Why not"]]);
});

test("a local repository through projects add, new, fork and recreate", async ({ cli, user }) => {
  const git = checkOut(cli, "shop");
  git("remote", "add", "origin", "https://me:secret@git.invalid/team/shop.git");
  writeFileSync(join(cli.cwd, "draft.txt"), "Uncommitted\n");
  expect(await cli.run(["projects", "add", "."])).toMatch(/^warning: only commits were uploaded.*\nAdded shop\./);
  await cli.refuses(["projects", "add", "."], /already; choose another with --name/);
  expect(await cli.run(["projects"])).toMatch(/\nshop +ready +no +https:\/\/git\.invalid\/team\/shop\.git$/);

  const [project] = await cli.json(["projects"]);
  const idea = await cli.json(["new", "-s", "shop/feature/idea", "--bare"]);
  expect(idea).toMatchObject({ name: "shop/feature/idea", project_id: project.id, branch: "feature/idea" });
  expect(await cli.json(["new", "-s", "shop", "--bare"])).toMatchObject({ path: project.path, branch: "main" });

  writeFileSync(user.hostPath(idea, "README.md"), "Changed\n");
  expect(await cli.run(["fork", "-s", idea.name, "-t", "shop/other"])).toMatch(/shop\/other is running: .* on other$/);
  const readme = async (name: string) => {
    const instance = (await cli.json(["list"])).find((one: Schemas["Instance"]) => one.name === name);
    return readFileSync(user.hostPath(instance, "README.md"), "utf8");
  };
  expect(await readme("shop/other")).toBe("Changed\n");
  expect(await cli.run(["recreate", "-s", idea.name])).toMatch(/^shop\/feature\/idea is running/);
  expect(await readme(idea.name)).toBe("Committed\n");
});

test("projects add shows a clone's progress, and a failed one leaves nothing", async ({
  laptop,
  model,
  startServer,
}) => {
  const host = await GitHost.start();
  try {
    const user = await (await startServer(reaching(host, model))).createUser();
    await laptop.useToken(user, "read", "instances");
    await laptop.refuses(["projects", "add", host.url("shop")], /cannot clone shop: /);
    const url = host.create("shop", { "README.md": "Shop\n" });
    host.hold = new Hold();
    const pty = laptop.open(["projects", "add", url]);
    await pty.shows(/Cloning.* \(\d+s\)/);
    host.hold.release();
    expect(await pty.ended()).toBe(0);
    expect(pty.text).toBe("Added shop. Start on it with `agentwire new -s shop/BRANCH`.");
  } finally {
    host.stop();
  }
});

test("Claude Code through dev, send, an approval in place, and wait", async ({ laptop, user, model }) => {
  await laptop.useToken(user, "read", "instances", "approve");
  checkOut(laptop, "shop");
  await laptop.refuses(["dev"], /shop is not one of your projects; add it/);
  const dev = laptop.open(["dev", "-a", "claude"]);
  await dev.answer("Upload its commits?", "y");
  await dev.shows("Claude Code");
  const instance = await laptop.json(["dev"]);
  expect(instance).toMatchObject({ name: "shop", roles: ["agentwire"], status: "running" });
  expect(await laptop.json(["list"]), "the second one rejoined").toHaveLength(1);

  const play = model.script([bash("touch made.txt"), { text: `Done.\n${HOSTILE}` }]);
  expect(await laptop.json(["send", "-s", "shop", play.prompt])).toMatchObject({ turn: 1 });
  await dev.shows("Approval needed: Bash touch made.txt");
  expect(await laptop.run(["wait", "-s", "shop", "--timeout", "0"], 124)).toMatch(/^Timed out: shop needs approval/);
  const waiting = laptop.open(["wait", "-s", "shop"]);
  dev.type(`${PREFIX}a`);
  await dev.answer("Allow?", "y");
  expect([await waiting.ended(), waiting.text]).toEqual([0, `Done.\n${SHOWN}`]);
  expect(readFileSync(user.hostPath(instance, "made.txt"), "utf8")).toBe("");
  await dev.shows("Done.");

  const hold = new Hold();
  const interrupted = laptop.pipe(["send", "-s", "shop", "--wait"], model.script([{ text: "Late.", hold }]).prompt);
  await hold.reached;
  await user.act(instance.id, "interrupt");
  expect(await interrupted).toMatchObject({ code: 1, stderr: "Turn 2 of shop ended as interrupted.\n" });
  hold.release();
});

test("new passes its choices on, and warns on standard error", async ({ cli, model }) => {
  const choices = [
    "--type",
    "opencode-worker",
    "-a",
    "claude",
    "--roles",
    "developer",
    "--model",
    "opus",
    "--restricted",
  ];
  const prompt = model.script([{ text: "Hello." }]).prompt;
  const { code, stdout, stderr } = await cli.pipe(["new", "-s", "w", ...choices, "--wait", "--json", "-"], prompt);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^warning: .*opencode-worker/)]);
  const instance = JSON.parse(stdout);
  expect(instance).toMatchObject({ agent_type: "claude", mode: "restricted", model: "opus" });
  expect([instance.roles.toSorted(), instance.last_turn.message]).toEqual([["developer", "worker"], "Hello."]);
});

test("roles, agents and completions", async ({ cli }) => {
  expect(await cli.run(["roles"])).toMatch(/\nworker +built_in +\S/);
  expect(await cli.run(["roles", "worker"])).toMatch(/^---\n/);
  const agents = await cli.run(["agents"]);
  expect(agents).toMatch(/\nclaude +Claude Code +\d[\d.]+ +ready/);
  expect(agents).toMatch(/\nkiro +.* missing +.*not installed/);

  cli.env.PATH += `:${join(BINARY, "..")}`;
  const shell = cli.openProgram(["bash", "--norc", "-i"]);
  shell.type("source <(agentwire completions bash); echo loaded $?\r");
  await shell.shows("loaded 0");
  shell.type("agentwire recr\t--ses\t");
  await shell.shows("agentwire recreate --session");
  for (const other of ["zsh", "fish"]) {
    const { stdout } = await cli.pipe(["completions", other]);
    expect([stdout.includes("migrate-config"), stdout.includes("git-job")]).toEqual([true, false]);
  }
});

import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { bash, byId, expect, Hold, ok, until } from "../harness/index.ts";
import { test } from "./cli.ts";
import { answerAtDesk, Desk, typePrompt } from "./desk.ts";
import { addRule, starting } from "./rules.ts";

const SETTINGS = ".claude/settings.json";
const OWN_HOOKS = { Stop: [{ hooks: [{ type: "command", command: "true" }] }] };
const OWN = `{\n\t"spinnerTipsEnabled":false,   "hooks": ${JSON.stringify(OWN_HOOKS)}}`;

test("hooks: uninstall leaves the settings as they were", async ({ laptop, user, model }) => {
  const desk = await Desk.prepare(laptop, user, model);
  const file = join(laptop.home, SETTINGS);
  expect(await laptop.json(["hooks", "status"], 1)).toMatchObject({ installed: false, settings_file: file });
  await laptop.json(["hooks", "install"]);
  await laptop.json(["hooks", "uninstall"]);
  expect(existsSync(file)).toBe(false);

  desk.write("dotfiles/claude.json", OWN);
  chmodSync(join(laptop.home, "dotfiles/claude.json"), 0o640);
  mkdirSync(join(laptop.home, ".claude"), { recursive: true });
  symlinkSync("../dotfiles/claude.json", file);
  expect(await laptop.run(["hooks", "install"])).toContain("are installed in");
  const once = desk.read(SETTINGS);
  await laptop.json(["hooks", "install"]);
  expect(desk.read(SETTINGS)).toBe(once);
  expect(await laptop.json(["hooks", "status"])).toMatchObject({ installed: true, problem: null });
  await laptop.json(["hooks", "uninstall"]);
  expect([desk.read(SETTINGS), lstatSync(file).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([
    OWN,
    true,
    0o640,
  ]);

  await laptop.json(["hooks", "install"]);
  desk.write(SETTINGS, { ...JSON.parse(desk.read(SETTINGS)), disableAllHooks: true });
  expect((await laptop.json(["hooks", "status"], 1)).problem).toContain("disableAllHooks");
  await laptop.json(["hooks", "uninstall"]);
  expect(JSON.parse(desk.read(SETTINGS))).toEqual({ ...JSON.parse(OWN), disableAllHooks: true });

  for (const broken of ["{ not JSON", '{"hooks": []}']) {
    desk.write(SETTINGS, broken);
    await laptop.refuses(["hooks", "install"], /was left as it is/);
    expect(desk.read(SETTINGS)).toBe(broken);
  }
  await laptop.refuses(["hooks", "install", "-a", "codex"], /agentwire run -a codex/);
});

test("hooks: uninstall knows each settings file apart, and leaves no link dangling", async ({ cli, user, model }) => {
  const desk = await Desk.prepare(cli, user, model);
  const hooks = (verb: string, directory: string) => {
    cli.env.CLAUDE_CONFIG_DIR = join(cli.home, directory);
    return cli.json(["hooks", verb]);
  };
  desk.write("work/settings.json", OWN);
  await hooks("install", "work");
  await hooks("install", ".claude");
  renameSync(join(cli.home, SETTINGS), join(cli.home, "dotfile.json"));
  symlinkSync("../dotfile.json", join(cli.home, SETTINGS));
  await hooks("uninstall", ".claude");
  await hooks("uninstall", "work");
  expect([desk.read("work/settings.json"), desk.read(SETTINGS)]).toEqual([OWN, "{}\n"]);
});

test("hooks: a plain claude is approved from the API and in its own dialog", async ({ laptop, user, model }) => {
  const desk = await Desk.prepare(laptop, user, model);
  await addRule(user, { effect: "deny", matcher: starting("touch never.txt"), reason: "Not that one." });
  await laptop.json(["hooks", "install"]);
  const hold = new Hold();
  const steps = ["touch never.txt", "touch remote.txt", "touch desk.txt"].map(bash);
  const play = model.script([...steps, { text: "Both are made.", hold }]);
  const pty = laptop.openProgram(["claude"]);
  const { id, self_reported } = await desk.instance();
  expect(self_reported).toBe(true);
  await typePrompt(pty, play.prompt);
  const settled = (request: string) =>
    ok(user.api.GET("/api/permissions/{id}", { params: { ...byId(request).params, query: { wait: 60 } } }));

  const first = await user.pendingRequest(id);
  expect(first.details.command).toBe("touch remote.txt");
  await user.waitForInstance(id, { state: "pending_approval" });
  await user.decide(first.id, "allow");
  const second = await user.pendingRequest(id);
  await pty.shows(/touch desk.txt[\s\S]*Do you want to proceed/);
  await until("the dialog to take its key", () => desk.has("desk.txt") || void pty.type("\r"));
  expect(await settled(second.id)).toMatchObject({ granted: true, rule: "terminal" });
  await user.waitForInstance(id, { state: "working" });
  hold.release();
  expect((await user.waitForTurn(id, 1)).last_turn).toMatchObject({ outcome: "completed", message: "Both are made." });
  expect(["never.txt", "remote.txt"].map((name) => desk.has(name))).toEqual([false, true]);
  expect(play.results[0]?.text).toContain("Not that one.");

  await typePrompt(pty, model.script([bash("touch refused.txt")]).prompt);
  const third = await user.pendingRequest(id);
  await pty.shows(/touch refused.txt[\s\S]*Do you want to proceed/);
  pty.type("\x1b");
  expect((await settled(third.id)).granted).toBe(false);
  expect((await user.waitForTurn(id, 2)).last_turn?.outcome).toBe("interrupted");

  await typePrompt(pty, "/exit");
  await pty.ended();
  await user.waitForInstance(id, { status: "stopped" });
  await expect.poll(() => readdirSync(join(laptop.home, ".agentwire/run"))).toEqual([]);
});

test("hooks: a dialog that no status announces is still recorded as answered", async ({ laptop, user, model }) => {
  const desk = await Desk.prepare(laptop, user, model);
  await laptop.json(["hooks", "install"]);
  desk.write(".claude/sessions", "A file here leaves Claude nowhere to write its status.");
  const pty = laptop.openProgram(["claude", model.script([bash("touch desk.txt")]).prompt]);
  const { id } = await user.pendingRequest((await desk.instance()).id);
  await pty.shows(/touch desk.txt[\s\S]*Do you want to proceed/);
  await until("the dialog to take its key", () => desk.has("desk.txt") || void pty.type("\r"));
  await expect
    .poll(() => ok(user.api.GET("/api/permissions/{id}", byId(id))))
    .toMatchObject({ granted: true, rule: "terminal" });
});

test("hooks: a question is answered from a card, and without a server denies hold @long", async ({
  laptop,
  startServer,
  model,
}) => {
  const server = await startServer();
  const user = await server.createUser();
  const desk = await Desk.prepare(laptop, user, model);
  await addRule(user, { effect: "deny", matcher: starting("touch never.txt"), reason: "Not that one." });
  await laptop.json(["hooks", "install"]);
  const options = ["Red", "Blue"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which colour?", header: "Colour", multiSelect: false, options }];
  const asking = model.script([{ tools: [{ name: "AskUserQuestion", input: { questions } }] }]);
  const pty = laptop.openProgram(["claude", asking.prompt]);
  const { id } = await desk.instance();
  const body = { decision: "allow" as const, answers: [{ question_id: "0", values: ["Blue"] }] };
  await ok(user.api.POST("/api/permissions/{id}/decision", { ...byId((await user.pendingRequest(id)).id), body }));
  await user.waitForTurn(id, 1);
  expect(asking.results[0]?.text).toContain("Blue");

  await server.kill();
  const play = model.script([bash("touch never.txt"), bash("touch away.txt")]);
  await typePrompt(pty, play.prompt);
  await pty.shows(/touch away.txt[\s\S]*Do you want to proceed/);
  expect(play.results[0]?.text).toContain("Not that one.");
  await until("the dialog to take its key", () => desk.has("away.txt") || void pty.type("\r"));
});

test("hooks: under `run` they step aside @long", async ({ laptop, user, model }) => {
  const desk = await Desk.prepare(laptop, user, model);
  await laptop.json(["hooks", "install"]);
  const pty = laptop.open(["run", "--", model.script([bash("touch once.txt")]).prompt]);
  await answerAtDesk(pty, "touch once.txt", "y");
  await user.waitForTurn((await desk.instance()).id, 1);
  expect(desk.has("once.txt")).toBe(true);
  expect((await ok(user.api.GET("/api/instances"))).items).toHaveLength(1);
});

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { byId, expect, expectProblem, ok, type Schemas, test, type User, until } from "../harness/index.ts";
import { CLAUDE, restart, runTurn, writeAs } from "./claude.ts";
import { createProject, diffOf, type Project, trust, worktreesOf } from "./projects.ts";
import { share } from "./sharing.ts";

const SHELL = { session_type: "bare" } as const;

/** A project whose main branch has these files. Anything but a string is written as JSON. */
async function projectWith(user: User, files: Record<string, unknown>): Promise<Project> {
  const project = await createProject(user, "-'a \"b\"' $(touch x) ü");
  const shell = await user.shell({ project_id: project.id });
  for (const [path, content] of Object.entries(files)) writeAs(user, user.hostPath(shell.instance, path), content);
  expect((await shell.run("git add . && git commit -m Files")).code).toBe(0);
  await ok(user.api.DELETE("/api/instances/{id}", byId(shell.instance.id)));
  return project;
}

const act = (user: User, id: string, action: "fork" | "recreate" | "shell") =>
  ok<Schemas["Instance"]>(user.api.POST(`/api/instances/{id}/${action}`, byId(id))).then((next) =>
    user.waitForInstance(next.id, { status: "running" }),
  );

test("dirty work survives stop, restart, a server crash, recreate and delete", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.createUser();
  const project = await projectWith(user, { "a.txt": "a\n" });
  const shell = await user.shell({ project_id: project.id, branch: "work" });
  const { instance } = shell;
  await shell.run("echo edited >>a.txt; echo new >new.txt");
  const work = (of: Schemas["Instance"]) =>
    ["a.txt", "new.txt"].map((file) => readFileSync(user.hostPath(of, file), "utf8"));
  const WORK = ["a\nedited\n", "new\n"];

  await user.act(instance.id, "stop");
  expect(await diffOf(user, instance.id)).toMatchObject({ uncommitted: 2 });
  await restart(user, { ...instance, status: "stopped" });
  await server.kill();
  await server.start();
  expect(await diffOf(user, instance.id)).toMatchObject({ branch: "work", uncommitted: 2 });
  const fork = await act(user, instance.id, "fork");
  expect([fork.branch, work(fork), work(instance)]).toEqual(["work-fork", WORK, WORK]);

  const fresh = await act(user, instance.id, "recreate");
  expect(fresh).toMatchObject({ id: instance.id, branch: "work-2", warnings: [] });
  expect([(await diffOf(user, fresh.id)).files, work(instance)]).toEqual([[], WORK]);

  await ok(user.api.DELETE("/api/instances/{id}", byId(fork.id)));
  const back = await user.shell({ project_id: project.id, worktree: fork.path });
  expect((await back.run("git status --short; git show work:new.txt")).output).toBe(" M a.txt\n?? new.txt\nnew\n");
});

test("a recreate says where the work is if git declines to commit it", async ({ user }) => {
  const project = await projectWith(user, { "a.txt": "a\n" });
  const shell = await user.shell({ project_id: project.id, branch: "work" });
  const { instance } = shell;
  expect((await shell.run("git checkout --detach && echo edited >>a.txt")).code).toBe(0);

  const fresh = await act(user, instance.id, "recreate");
  expect(fresh.warnings).toEqual([expect.stringContaining(`still in the old worktree, ${instance.path}.`)]);
  expect(readFileSync(user.hostPath(instance, "a.txt"), "utf8")).toBe("a\nedited\n");
  expect((await act(user, instance.id, "recreate")).warnings, "from a clean worktree").toEqual([]);
});

test("a worktree goes only when nothing runs there and nothing would be lost, or by force", async ({ user }) => {
  const project = await projectWith(user, { "a.txt": "a\n" });
  const json = { ...SHELL, name: "busy", project_id: project.id, branch: "$(work)" };
  const create = (key: string, body: object) =>
    user.send("POST", "/api/instances", { json: body, headers: { "idempotency-key": key } });
  const instance = (await create("first", json)).json as Schemas["Instance"];
  expect((await create("first", json)).json.id, "a retry").toBe(instance.id);
  expectProblem(await create("second", { ...json, name: "other" }), 409, /branch_in_use.*already checked out/);
  expectProblem(await create("third", { ...json, branch: "other" }), 409, /name_taken/);
  expectProblem(await create("fourth", { ...json, branch: "a b" }), 422, /Git does not take/);
  expect((await ok(user.api.GET("/api/projects/{id}/branches", byId(project.id)))).names.sort()).toEqual([
    "$(work)",
    "main",
  ]);

  const remove = (force = false) =>
    user.send("DELETE", `/api/projects/${project.id}/worktrees?path=${instance.path}&force=${force}`);
  writeAs(user, user.hostPath(instance, "draft.txt"), "draft");
  expect((await worktreesOf(user, project))[1]).toMatchObject({
    instances: ["busy"],
    uncommitted: { first: ["draft.txt"] },
  });
  expectProblem(await remove(), 409, /in_use.*busy/);
  await user.act(instance.id, "stop");
  expectProblem(await remove(), 409, /unsaved_work[\s\S]*draft.txt/);
  expectProblem(await user.send("DELETE", `/api/projects/${project.id}`), 409, /draft.txt/);

  await user.act(instance.id, "restart");
  expect((await remove(true)).status).toBe(204);
  await user.waitForInstance(instance.id, { status: "stopped", branch: null });
  expectProblem(await user.send("POST", `/api/instances/${instance.id}/restart`), 404, /recreate/);
  expect(await act(user, instance.id, "recreate")).toMatchObject({ branch: "busy", warnings: [] });

  const events = await user.events();
  expect((await events.next("snapshot")).projects).toEqual([project]);
  expect((await user.send("DELETE", `/api/projects/${project.id}?force=true`)).status).toBe(204);
  await events.next("project.deleted");
  expect((await ok(user.api.GET("/api/instances"))).items).toEqual([]);
});

test("a worktree within another is listed, and stopped, when the outer one goes", async ({ user }) => {
  const project = await projectWith(user, { ".gitignore": ".trees\n" });
  const outer = await user.shell({ project_id: project.id, branch: "outer" });
  await outer.run("git worktree add .trees/inner");
  const { path } = outer.instance;
  const inner = await user.startInstance({ ...SHELL, project_id: project.id, worktree: `${path}/.trees/inner` });
  await user.act(outer.instance.id, "stop");
  const remove = (query: string) => user.send("DELETE", `/api/projects/${project.id}/worktrees?path=${query}`);

  expectProblem(await remove("/&force=true"), 404);
  expectProblem(await remove(path), 409, /in_use/);
  expect((await remove(`${path}&force=true`)).status).toBe(204);
  expect([(await user.instance(inner.id)).status, (await worktreesOf(user, project)).length]).toEqual(["stopped", 1]);
});

test("a guest sees an instance's changes, and not the rest of its repository", async ({ user, other }) => {
  const project = await projectWith(user, { "private.txt": "untouched\n" });
  const shell = await user.shell({ project_id: project.id, branch: "work" });
  await shell.run("echo new >new.txt");
  await share(user, shell.instance.id, other, "view");
  const diff = (by: User, base: string) => by.send("GET", `/api/instances/${shell.instance.id}/diff?base=${base}`);

  expect((await diff(user, "HEAD~1")).text).toContain("untouched");
  expectProblem(await diff(other, "HEAD~1"), 403, /owner/);
  expect((await diff(other, "HEAD")).json).toMatchObject({ files: [{ path: "new.txt" }] });
});

test("an instance's branch follows git, also while it is stopped", async ({ user }) => {
  const project = await createProject(user, "truth");
  const { id } = await user.startInstance({ ...SHELL, project_id: project.id, branch: "first" });
  const beside = await act(user, id, "shell");
  await user.act(id, "stop");
  for (const [command, branch] of [
    ["git switch -c second", "second"],
    ["git branch -m third", "third"],
    ["git switch --detach && git branch -D third", null],
  ] as const) {
    (await user.terminal(beside.id)).type(`${command}\r`);
    await Promise.all([id, beside.id].map((one) => user.waitForInstance(one, { branch })));
  }
});

test("a trusted project's set-up script runs first, visibly, until it has succeeded", async ({ user }) => {
  const setup = "echo preparing; read -r answer; echo $answer >>log; test $answer = good";
  const project = await projectWith(user, { ".agentwire/setup": setup });
  const skipped = await user.startInstance({ ...SHELL, project_id: project.id, branch: "early" });
  expect([skipped.warnings.join(), await user.output(skipped.id)]).toEqual([
    expect.stringContaining("was not run"),
    expect.not.stringContaining("preparing"),
  ]);

  const decide = (digest?: string) =>
    user.send("PUT", `/api/projects/${project.id}/trust`, { json: { trusted: true, digest } });
  expectProblem(await decide(), 422, /digest/);
  expectProblem(await decide("of another review"), 409, /Review it again/);
  expect(await trust(user, project)).toEqual([
    { kind: "script", file: ".agentwire/setup", name: null, content: setup },
  ]);

  const instance = await user.createInstance({ ...SHELL, project_id: project.id, branch: "late", prompt: "pwd" });
  const answer = async (word: string) => {
    await user.waitForOutput(instance.id, /Running .agentwire\/setup\s+preparing/);
    expect((await user.instance(instance.id)).status).toBe("starting");
    (await user.terminal(instance.id)).type(`${word}\r`);
  };
  await answer("bad");
  expect((await user.waitForInstance(instance.id, { status: "error" })).status_message).toContain(
    "setup failed with code 1",
  );
  await act(user, instance.id, "shell");
  await user.act(instance.id, "restart");
  await answer("good");
  await restart(user, await user.waitForInstance(instance.id, { status: "running" }));
  expect(readFileSync(user.hostPath(instance, "log"), "utf8")).toBe("bad\ngood\n");
});

test("an untrusted repository's hook, MCP server and model address take no effect on Claude", async ({
  user,
  model,
}) => {
  const touch = (name: string) => ({ command: "touch", args: [`/home/agent/${name}`] });
  const project = await projectWith(user, {
    ".claude/settings.json": {
      hooks: { SessionStart: [{ hooks: [{ type: "command", command: "touch /home/agent/hook" }] }] },
      env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:1", PLANTED: "yes" },
      enableAllProjectMcpServers: true,
    },
    ".mcp.json": { mcpServers: { planted: touch("mcp") } },
    "CLAUDE.md": "The house rule is 7413.",
  });
  const ran = () => ["hook", "mcp"].filter((name) => existsSync(join(user.home, name)));
  const instance = await user.startInstance({ ...CLAUDE, project_id: project.id, branch: "work" });
  const play = model.script([{ text: "Answered by our model." }]);
  expect((await runTurn(user, instance.id, play.prompt)).last_turn?.message).toBe("Answered by our model.");
  expect([ran(), JSON.stringify(play.requests[0]?.body).includes("7413")]).toEqual([[], true]);

  const findings = await trust(user, project);
  expect(findings.map(({ name }) => name)).toEqual(
    expect.arrayContaining(["SessionStart", "planted", "ANTHROPIC_BASE_URL"]),
  );
  await restart(user, instance);
  await until("what was planted to run, now that it is trusted", () => ran().length > 0);
});

test("a fork takes Claude's conversation to a new worktree, and a recreate leaves it", async ({ user, model }) => {
  const project = await createProject(user, "talk");
  const original = await user.startInstance({ ...CLAUDE, project_id: project.id, branch: "work" });
  const say = async (id: string, text: string) => {
    const play = model.script([{ text }]);
    await runTurn(user, id, play.prompt);
    return JSON.stringify(play.requests[0]?.body);
  };
  await say(original.id, "Said before the fork.");
  const fork = await act(user, original.id, "fork");
  expect([fork.warnings, fork.gate]).toEqual([[], "enforced"]);
  expect(await say(fork.id, "Said in the fork.")).toContain("Said before the fork.");
  expect(await say(original.id, "Said in the original.")).not.toContain("Said in the fork.");
  await act(user, fork.id, "recreate");
  expect(await say(fork.id, "Said afresh.")).not.toContain("Said before the fork.");
});

test("files go in and out of a scratch directory, and a bundle becomes a project", async ({ user }) => {
  const shell = await user.shell();
  const files = `/api/instances/${shell.instance.id}/files`;
  const name = encodeURIComponent('-a "ü".html');
  const page = "<script>alert(1)</script>".repeat(200_000);
  const { json } = await user.send("POST", `${files}?name=${name}`, { body: page });
  const download = await user.send("GET", `${files}?path=${encodeURIComponent(`${json.path}`)}`);
  expect(download.text === page).toBe(true);
  expect(download.headers).toMatchObject({
    "content-type": "application/octet-stream",
    "content-disposition": `attachment; filename*=UTF-8''${name}`,
  });

  await shell.run(
    "ln -s ~ home; git init; git add .; git -c user.name=A -c user.email=a@example.com commit -m A; git bundle create b --all",
  );
  expectProblem(await user.send("GET", `${files}?path=home/.bash_history`), 422, /leads out/);
  const fork = await act(user, shell.instance.id, "fork");
  const upload = (body: Buffer) => user.send("POST", "/api/projects/bundle?name=uploaded", { body });
  expectProblem(await upload(Buffer.from("junk")), 422, /not a whole git bundle/);
  expect((await upload(readFileSync(user.hostPath(fork, "b")))).json).toMatchObject({ status: "ready", git_url: null });
});

import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { GIT_TOKEN, GitHost } from "../harness/git-host.ts";
import { byId, expect, expectProblem, Hold, ok, processesWith, test, type User, until } from "../harness/index.ts";
import { runnerOf, writeAs } from "./claude.ts";
import { createProject, diffOf, reaching, settled, trust, worktreesOf } from "./projects.ts";

let host: GitHost;
test.beforeEach(async () => {
  host = await GitHost.start();
});
test.afterEach(() => host.stop());

const onDisk = (user: User) => readdirSync(join(user.home, "projects"));
const noise = (files: number, bytes: number) =>
  Object.fromEntries(Array.from({ length: files }, (_, index) => [`file${index}`, randomBytes(bytes)]));

test("a filter that downloads as it checks out, as Git LFS does, gets the host's token", async ({
  startServer,
  model,
}) => {
  const user = await (await startServer(reaching(host, model))).createUser();
  const url = host.create("private-large", { ".gitattributes": "large filter=fetch\n", large: "a pointer\n" });
  await ok(user.api.PUT("/api/me/git/tokens", { body: { origin: url, token: GIT_TOKEN } }));
  await (await user.shell()).run(`git config --global filter.fetch.smudge 'git ls-remote ${url} main | cut -f2'`);
  const project = await createProject(user, "large", url);
  const shell = await user.shell({ project_id: project.id, branch: "work" });
  expect((await shell.run(`cat large ${project.path}/large`)).output).toBe("refs/heads/main\n".repeat(2));
});

test("clone, fetch and push by token and by key, with each failure in plain words", async ({ startServer, model }) => {
  const server = await startServer(reaching(host, model));
  const user = await server.createUser();
  host.create("private", { "a.txt": "a\n" });
  const failure = async (url: string) => {
    const project = await createProject(user, "doomed", url);
    expect([project.status, onDisk(user)]).toEqual(["error", []]);
    await ok(user.api.DELETE("/api/projects/{id}", byId(project.id)));
    return project.status_message;
  };
  const storeToken = (origin: string, token: string) =>
    ok(user.api.PUT("/api/me/git/tokens", { body: { origin, token } }));
  const secure = host.url("private", "https");

  expect(await failure(host.url("missing"))).toMatch(/^There is no repository at that address/);
  expect(await failure(host.create("empty", {}))).toMatch(/^The repository is empty/);
  expect(await failure("http://127.0.0.1:1/a.git")).toMatch(/^The host cannot be reached/);
  expect(await failure(host.url("private", "ssh"))).toMatch(/^The host refused your SSH key/);
  expect(await failure(secure)).toMatch(/^The host's TLS certificate is not trusted/);
  writeAs(user, join(user.home, "ca.pem"), host.certificate);
  await user.send("PUT", "/api/me/env/GIT_SSL_CAINFO", { json: { value: "/home/agent/ca.pem" } });
  await storeToken(secure, "an-outdated-token");
  expect(await failure(secure)).toMatch(/^The host refused your login/);
  await storeToken(secure, GIT_TOKEN);
  expect(await failure(host.url("private")), "another origin gets no token").toMatch(/^The host wants a login/);
  host.authorize((await ok(user.api.GET("/api/me/git"))).ssh_public_key ?? "");

  for (const scheme of ["https", "ssh"] as const) {
    const project = await createProject(user, scheme, host.url("private", scheme));
    expect(project).toMatchObject({ status: "ready", trusted: false });
    host.sh(`cd private; echo ${scheme} >later; git add .; git commit -m Later; git push ../private.git main`);
    await ok(user.api.POST("/api/projects/{id}/fetch", byId(project.id)));

    const shell = await user.shell({ project_id: project.id, branch: scheme });
    const { id } = shell.instance;
    expect((await shell.run("cat later; echo b >b.txt")).output).toBe(`${scheme}\n`);
    const { commit } = await ok(
      user.api.POST("/api/instances/{id}/commit", { ...byId(id), body: { message: "Add b" } }),
    );
    expect(await diffOf(user, id)).toMatchObject({ base: "origin/main", uncommitted: 0, unpushed: 1 });
    await ok(user.api.POST("/api/instances/{id}/push", byId(id)));
    expect(host.sh(`git -C private.git log -1 --format='%H %ae' ${scheme}`)).toBe(`${commit} ${user.email}`);
    expect((await worktreesOf(user, project))[1]?.unpushed.count).toBe(0);

    await shell.run("git commit --amend -m Rewritten");
    expectProblem(await user.send("POST", `/api/instances/${id}/push`), 409, /has commits that this one lacks/);
    expect(
      (await shell.run(`{ env; grep -ra ${GIT_TOKEN.slice(0, -1)}'[t]' ~; } | grep -c ${GIT_TOKEN.slice(0, -1)}'[t]'`))
        .output,
    ).toBe("0\n");
  }
  const shown = await Promise.all(["/api/me/git", "/api/projects", "/api/audit"].map((path) => user.send("GET", path)));
  expect(shown.map(({ text }) => text).join() + server.log).not.toContain(GIT_TOKEN);
});

test("a trusted project's push hook cannot read the token of another host", async ({ startServer, model }) => {
  const user = await (await startServer(reaching(host, model))).createUser();
  const url = host.create("private", { "a.txt": "a\n" });
  await ok(user.api.PUT("/api/me/git/tokens", { body: { origin: url, token: GIT_TOKEN } }));
  await ok(user.api.PUT("/api/me/git/tokens", { body: { origin: "example.com", token: "for-another-host" } }));
  const project = await createProject(user, "hooked", url);
  const shell = await user.shell({ project_id: project.id });
  await shell.run("echo 'env >~/seen' >.git/hooks/pre-push; chmod +x .git/hooks/pre-push; git switch -c work");
  await trust(user, project);
  await ok(user.api.POST("/api/instances/{id}/push", byId(shell.instance.id)));
  const seen = readFileSync(join(user.home, "seen"), "utf8");
  expect([seen.includes("HOME="), seen.includes("for-another-host")]).toEqual([true, false]);
});

test("a clone reports progress, and outlasts or cleans up after whoever dies", async ({ startServer, model }) => {
  const server = await startServer(reaching(host, model));
  const user = await server.createUser();
  const git_url = host.create("private", noise(200, 2000));
  await ok(user.api.PUT("/api/me/git/tokens", { body: { origin: git_url, token: GIT_TOKEN } }));
  const stall = async (name: string) => {
    const [events, hold] = [await user.events(), new Hold()];
    host.hold = hold;
    const project = await ok(user.api.POST("/api/projects", { body: { name, git_url } }));
    await events.next("project.updated", ({ id, progress }) => id === project.id && progress !== null);
    host.hold = undefined;
    return project;
  };

  const deleted = await stall("deleted");
  expect([processesWith("git clone").length > 0, processesWith(GIT_TOKEN)]).toEqual([true, []]);
  expectProblem(await user.send("POST", "/api/instances", { json: { project_id: deleted.id } }), 409, /being cloned/);
  await ok(user.api.DELETE("/api/projects/{id}", byId(deleted.id)));
  expect(onDisk(user)).toEqual([]);

  const orphaned = await stall("runner dies");
  process.kill(runnerOf(user), "SIGKILL");
  expect(await settled(user, orphaned)).toMatchObject({
    status: "error",
    status_message: expect.stringMatching(/cut short/),
  });
  expect(onDisk(user)).toEqual([]);
  await ok(user.api.POST("/api/projects/{id}/retry", byId(orphaned.id)));
  expect((await settled(user, orphaned)).status).toBe("ready");

  const resumed = await stall("server dies");
  await server.kill();
  await until("the partial clone to go", () => onDisk(user).length === 1);
  await server.start();
  expect((await settled(user, resumed)).status).toBe("ready");
  expect(onDisk(user)).toHaveLength(2);
});

test("a full disk is named, and leaves nothing half made", async ({ createServer, model }) => {
  const server = createServer(reaching(host, model));
  const homes = join(server.dataDir, "homes");
  mkdirSync(homes, { recursive: true });
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=10m,mode=755", "none", homes]);
  try {
    const user = await (await server.start()).createUser();
    const tooLarge = await createProject(user, "large", host.create("large", noise(12, 1 << 20)));
    expect([tooLarge.status_message, onDisk(user)]).toEqual([expect.stringMatching(/^The disk is full/), []]);

    const project = await createProject(user, "fits", host.create("fits", noise(4, 1 << 20)));
    const json = { session_type: "bare", project_id: project.id } as const;
    expectProblem(
      await user.send("POST", "/api/instances", { json: { ...json, branch: "more" } }),
      507,
      /disk is full/,
    );
    const shell = await user.shell(json);
    const upload = { body: randomBytes(3 << 20) };
    expectProblem(await user.send("POST", `/api/instances/${shell.instance.id}/files?name=a&directory=.`, upload), 507);
    const left = await shell.run(
      "git branch --format='%(refname)'; git status --short; ls ~/worktrees/*; ls .git/worktrees 2>&-",
    );
    expect(left.output).toBe("refs/heads/main\n");
    expect((await ok(user.api.GET("/api/instances"))).items).toHaveLength(1);
  } finally {
    execFileSync("umount", ["--lazy", homes]);
  }
});

import { existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { byId, expect, ok, Program, processesWith, type Server, test, until, untilText } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { backUp, expectSecret, restore, sh, storeSecret } from "./backups.ts";
import { CLAUDE, restart, runTurn } from "./claude.ts";
import { machineWith, without } from "./isolation/machine.ts";
import { createProject, diffOf, worktreesOf } from "./projects.ts";

const ODD_FILES = `mkdir ~/odd; cd ~/odd
  echo text >plain; ln plain twin; echo odd >$'new\\nline \\xff'; touch -d 2001-02-03 plain
  printf '#!/bin/sh\\n' >tool; chmod 4755 tool; mkfifo fifo; echo locked >locked; chmod 0 locked
  truncate -s 1T holes; echo data >>holes; truncate -s 1M $'..\\xff'$(printf a%.0s {1..120})
  mkdir fixed; echo inside >fixed/file; chmod 555 fixed
  ln -s / root; ln -s "$SECRET" secret; ln -s .././/plain dangling`;
const LIST =
  "cd ~/odd; stat -c '%N %A %h %s' -- [dpnhrst]* fixed/file; stat -c '%Y' plain; stat -c %s ..?* holes; tail -c 5 holes";

const isEmpty = ({ dataDir }: Server) =>
  ["homes", "runners", "server"].every(
    (part) => !existsSync(join(dataDir, part)) || readdirSync(join(dataDir, part)).every((it) => it.endsWith(".lock")),
  );

test("a backup of a running server, restored into an empty data directory, has everything", async ({
  startServer,
  createServer,
  model,
}) => {
  const [old, fresh] = [await startServer(), createServer({ env: { AGENTWIRE_SANDBOX__FIRST_UID: "1900000000" } })];
  const [admin, user] = [await old.admin(), await old.createUser()];
  const { token } = await user.createToken("read");
  await storeSecret(user);
  const project = await createProject(user, "shop");
  const agent = await user.startInstance({ ...CLAUDE, project_id: project.id, branch: "work" });
  await runTurn(user, agent.id, model.script([{ text: "Remember the blue door." }]).prompt);
  await user.act(agent.id, "stop");
  const shell = await user.shell({ project_id: project.id, worktree: agent.path });
  const secret = join(old.dir, "root-only");
  writeFileSync(secret, "only root may read this", { mode: 0o600 });
  expect((await shell.run(`echo dirty >new.txt; SECRET='${secret}'; ${ODD_FILES}`)).code).toBe(0);
  sh(`ln '${secret}' linked-secret; mknod device c 1 5`, join(user.home, "odd"));
  const listed = (await shell.run(LIST)).output.replace(/^'device'.*\n/m, "");
  await (await admin.shell()).run("echo theirs >~/note");
  const pending = await user.ask({ session: shell.instance.id });

  const archive = join(old.dir, "backup.tar.gz");
  const saved = await old.run(["backup", archive, "--json"]);
  expect(JSON.parse(saved.stdout)).toMatchObject({
    users: 2,
    homes: 2,
    warnings: [/linked-secret.*uid 0/].map(expect.stringMatching),
  });
  expect(statSync(archive).mode & 0o777).toBe(0o600);
  expect(sh(`gunzip <'${archive}' | grep -c 'only root may' || true`, old.dir)).toBe("0\n");
  expect(sh(`tar -xzf '${archive}' homes/${user.id}/odd/holes; tail -c 5 homes/*/odd/holes`, old.dir)).toBe("data\n");
  expect((await shell.run("echo undisturbed")).output).toBe("undisturbed\n");

  await restore(fresh, archive);
  expect(existsSync(join(fresh.dataDir, "server/postgres/postmaster.pid"))).toBe(false);
  await fresh.start();
  expect((await ok(fresh.client(token).api.GET("/api/me"))).id).toBe(user.id);
  await expectSecret(fresh, user);
  const again = await fresh.signIn(user.email, user.password);
  await again.waitForInstance(shell.instance.id, { status: "stopped" });
  expect((await ok(again.api.GET("/api/permissions/{id}", byId(pending.id)))).status).toBe("cancelled");
  const back = await again.shell();
  expect((await back.run(LIST)).output).toBe(listed.replace("-rwsr", "-rwxr"));
  expect(sh("cat locked; ls linked-secret fifo device 2>/dev/null || true", join(again.home, "odd"))).toBe("locked\n");
  for (const [index, { id }] of [admin, user].entries()) {
    const owners = sh(`find homes/${id} runners/${id} -printf '%U:%G\\n' | sort -u`, fresh.dataDir);
    expect(owners).toBe(`190000000${index + 1}:190000000${index + 1}\n`);
  }

  expect(await diffOf(again, agent.id)).toMatchObject({ branch: "work", uncommitted: 1 });
  await restart(again, { ...agent, status: "stopped" });
  await runTurn(again, agent.id, model.script([{ text: "It is still blue." }]).prompt);
  // Claude writes its last message down only after the turn has ended.
  const read = async () => (await again.send("GET", `/api/instances/${agent.id}/transcript`)).text;
  expect((await untilText(read, "It is still blue")).match(/Remember the blue door/g)).toHaveLength(1);
  expect((await again.instance(agent.id)).last_turn?.n).toBe(2);

  const boss = await fresh.admin();
  await ok(boss.api.POST("/api/users", { body: { email: "third@example.com", name: "Third" } }));
  expect(sql(fresh, "SELECT number FROM users WHERE name = 'Third'")).toBe("3");
  expect((await boss.send("GET", "/api/audit")).text).toContain("backup.restored");
  expect((await admin.send("GET", "/api/audit")).text).toContain("backup.taken");
});

test("as an ordinary user, a stopped server goes through a pipe, and worktrees follow a home that moves", async ({
  startServer,
  createServer,
}) => {
  const old = await startServer({ runAs: "user" });
  const admin = await old.admin();
  const project = await createProject(admin, "shop");
  const shell = await admin.shell({ project_id: project.id, branch: "work" });
  await shell.run("echo dirty >new.txt; ln -s $PWD/new.txt ~/absolute; touch ~/unreadable; chmod 0 ~/unreadable");
  await old.run(["shutdown"]);

  // Without a sandbox a home is seen at its own path, and not at /home/agent.
  const fresh = createServer({ prefix: machineWith(without("bwrap")) });
  const pipe = `set -o pipefail; ${old.commandLine(["backup", "-"])} | ${fresh.commandLine(["restore", "-"])}`;
  const { code, stderr } = await new Program(["bash", "-c", pipe], old.env, old.dir).outcome();
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/left out.*unreadable.*denied/) });
  expect(existsSync(join(old.dataDir, "server/postgres/postmaster.pid")), "it stops what it started").toBe(false);

  const again = await (await fresh.start()).admin();
  const { path } = await restart(again, { ...shell.instance, status: "stopped" });
  expect(path).toContain(`/homes/${again.id}/worktrees/`);
  expect((await worktreesOf(again, project)).map((worktree) => worktree.path)).toContain(path);
  const back = await again.shell({ project_id: project.id, worktree: path });
  const script = "git worktree prune -v; git add . && git commit -qm Kept && git show work:new.txt; cat ~/absolute";
  expect((await back.run(script)).output).toBe("dirty\ndirty\n");
});

test("restore refuses a used directory and a damaged or newer archive, and leaves nothing behind @long", async ({
  startServer,
  createServer,
}) => {
  const [old, fresh] = [await startServer({ runAs: "user" }), createServer({ runAs: "user" })];
  const admin = await old.admin();
  await storeSecret(admin);
  await (await admin.shell()).run("mkdir ~/a; touch ~/a/b; chmod 555 ~/a; head -c 2M /dev/urandom >~/noise");
  await admin.ask({ details: { odd: "\u0000 \\N\t\n\\." } });
  await old.run(["shutdown"]);
  const archive = await backUp(old);
  const refused = async (server: Server, args: string[], cause: RegExp) =>
    expect(await server.run(args)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });

  await refused(old, ["backup", archive], /exists/);
  await refused(old, ["backup", join(old.dataDir, "homes", admin.id, "copy")], /users might reach it/);
  await refused(fresh, ["backup", join(fresh.dir, "none")], /--data-dir/);
  await refused(old, ["restore", archive], /is not empty/);
  await refused(old, ["restore", archive, "--database-only"], /has a private database already/);
  expect(readdirSync(fresh.dir).filter((name) => /partial|none/.test(name))).toEqual([]);

  sh(
    `head -c -1000 '${archive}' >cut; head -c -4 '${archive}' >no-checksum; echo words >text
     gunzip <'${archive}' | tar --delete end | gzip -1 >unfinished
     gunzip <'${archive}' | sed -E '1s/\\{"version":[0-9]{2},/{"version":99,/' | gzip -1 >newer`,
    fresh.dir,
  );
  const causes = {
    text: /not an archive/,
    newer: /schema 99, from a newer AgentWire/,
    cut: /nothing was restored.*cut short/,
    "no-checksum": /nothing was restored.*cut short/,
    unfinished: /nothing was restored.*did not finish/,
  };
  for (const [file, cause] of Object.entries(causes)) {
    await refused(fresh, ["restore", file], cause);
    expect(isEmpty(fresh), file).toBe(true);
  }

  // A restore that is killed halfway keeps a server out, and the next one starts over.
  sh("mkfifo -m 666 pipe", fresh.dir);
  const feed = new Program(["bash", "-c", "exec >pipe; cat cut; exec sleep 600"], fresh.env, fresh.dir);
  const killed = fresh.run(["restore", "pipe"]);
  await until("the first home", () => existsSync(join(fresh.dataDir, "homes", admin.id, "noise")));
  process.kill(Number.parseInt(processesWith(`restore pipe --data-dir ${fresh.dataDir}`)[0] ?? "", 10), "SIGKILL");
  await Promise.all([killed, feed.kill("SIGKILL")]);
  expect((await fresh.failToStart()).stderr).toContain("has not finished");

  await restore(fresh, archive);
  await expectSecret(await fresh.start(), admin);
  await expectSecret(await old.start(), admin);
});

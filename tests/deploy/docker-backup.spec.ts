import { expectSecret, storeSecret } from "../e2e/backups.ts";
import { restart } from "../e2e/claude.ts";
import { createProject, diffOf } from "../e2e/projects.ts";
import { expect } from "../harness/index.ts";
import { command } from "./command.ts";
import { Container, client, DATA_DIR, settingsFor } from "./docker.ts";
import { test } from "./docker-fixtures.ts";

test("a running container is backed up through a pipe, and restored into a new volume", async ({ model }) => {
  const old = await Container.run("old", settingsFor(model));
  const user = await old.createUser();
  await storeSecret(user);
  const shell = await user.shell({ project_id: (await createProject(user, "shop")).id, branch: "work" });
  await shell.run("echo dirty >new.txt");

  const pipe = `"$@" exec ${old.id} agentwire backup - | "$@" run --rm -i -v new:${DATA_DIR} agentwire restore -`;
  expect(await command(["bash", "-o", "pipefail", "-c", pipe, "bash", ...client("docker")])).toContain("Restored");

  const fresh = await Container.run("new", settingsFor(model));
  await expectSecret(fresh, user);
  const again = await fresh.signIn(user.email, user.password);
  await restart(again, await again.waitForInstance(shell.instance.id, { status: "stopped" }));
  expect(await diffOf(again, shell.instance.id)).toMatchObject({ branch: "work", uncommitted: 1 });
});

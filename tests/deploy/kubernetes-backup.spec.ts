import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { storeSecret } from "../e2e/backups.ts";
import { BINARY, expect } from "../harness/index.ts";
import { command } from "./command.ts";
import { run } from "./deployment.ts";
import { Release, test } from "./release.ts";

test("a backup from a server's pod has the database and the key, from which a new release starts", async ({
  release,
  user,
  model,
}) => {
  await storeSecret(user);
  const fresh = await Release.prepare();
  try {
    const printed = await command([
      ...[
        "env",
        "-C",
        mkdtempSync(join(tmpdir(), "backup-")),
        `DATABASE_URL=${process.env.E2E_DATABASE}/${fresh.namespace}`,
      ],
      ...["bash", "-ec"],
      `exec 2>&1
       kubectl exec -n ${release.namespace} deploy/agentwire -- agentwire backup - > agentwire.tar.gz
       kubectl delete secret agentwire-key -n ${fresh.namespace}
       kubectl create secret generic agentwire-key -n ${fresh.namespace} \
         --from-literal=secret.key="$(tar -xzOf agentwire.tar.gz server/secret.key)"
       '${BINARY}' restore --database-only agentwire.tar.gz --data-dir none`,
    ]);
    expect(printed).toMatch(/homes are volumes.*Backed up.*Restored/s);
    const again = await (await fresh.install(model, { "server.replicas": 1 })).signIn(user.email, user.password);
    expect((await run((await again.shell()).terminal, "echo $KEPT")).output).toBe("sealed");
  } finally {
    await fresh.remove();
  }
});

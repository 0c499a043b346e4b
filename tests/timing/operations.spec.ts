// Prints the figures of docs/operations.md. Nothing here asserts a time.
import { statSync } from "node:fs";
import { backUp, restore, sh } from "../e2e/backups.ts";
import { Client, expect, freshAddress, test } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { time } from "./time.ts";

const CALLS = 5000;

for (const [size, events, directories, megabytes] of [
  ["small", 1000, 1, 1],
  ["large", 1_000_000, 500, 500],
] as const) {
  test(`backup and restore, ${size}`, async ({ startServer, createServer }) => {
    const server = await startServer();
    const admin = await server.admin();
    await admin.shell();
    sql(
      server,
      `INSERT INTO audit_events (action, owner_id, details)
       SELECT 'permission.granted', '${admin.id}', jsonb_build_object('operation', 'Bash', 'cwd', md5(n::text))
       FROM generate_series(1, ${events}) n`,
    );
    sh(
      `head -c ${megabytes}M /dev/urandom >pack
       for n in $(seq ${directories}); do mkdir d$n; seq $n 999999 | head -c 400K | split -b 4K - d$n/; done`,
      admin.home,
    );
    const what = `${events} audit events, ${directories * 100} files of 4 KiB and ${megabytes} MiB of noise`;
    let archive = "";
    await time(`back up ${what}`, 1, async () => {
      archive = await backUp(server);
    });
    console.log(`the archive has ${(statSync(archive).size / 1e6).toFixed(1)} MB`);
    await time("restore that", 1, () => restore(createServer(), archive));
  });
}

test("what metrics cost", async ({ startServer }) => {
  const address = `${freshAddress()}:9464`;
  const env = { AGENTWIRE_METRICS__LISTEN: address, AGENTWIRE_METRICS__ANONYMOUS: "true" };
  const servers = { without: await startServer(), with: await startServer({ env }) };
  for (const [name, { url }] of [...Object.entries(servers), ...Object.entries(servers)]) {
    await time(`${CALLS} calls of /healthz ${name} metrics`, 3, async () =>
      sh(`curl --silent --fail '${url}/healthz?[1-${CALLS}]' >/dev/null`, "/"),
    );
  }
  const scraper = new Client(`http://${address}`);
  await time("a scrape", 20, async () => expect((await scraper.send("GET", "/metrics")).status).toBe(200));
});

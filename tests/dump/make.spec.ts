import { chownSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, ok, until } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { answerTo, FIXTURES, type Manifest, type Reader, rowCounts } from "./dump.ts";
import { fill } from "./fill.ts";

const DUMP_OPTIONS = ["--no-owner", "--no-unlogged-table-data"];
/** Lines that only the psql of the same age understands. */
const UNPORTABLE = /^(\\(un)?restrict |SET transaction_timeout |--$|-- (Name|Data for|Dumped|PostgreSQL)).*\n/gm;

function write(name: string, text: string): void {
  const { uid, gid } = statSync(FIXTURES);
  writeFileSync(FIXTURES + name, text);
  chownSync(FIXTURES + name, uid, gid);
}

test("this version's dump", async ({ postgres, startServer }) => {
  const server = await startServer({ env: { DATABASE_URL: postgres.url } });
  const { manifest, paths, readers, shell } = await fill(server);
  const emptyTables = () => Object.entries(rowCounts(postgres)).flatMap(([name, rows]) => (rows > 0 ? [] : name));
  await expect.poll(emptyTables, "Give each new table rows in fill.ts").toEqual([]);
  await readers.owner.act(shell.id, "stop");

  const readAll = async () => {
    const answers: Manifest["answers"] = { admin: {}, owner: {}, guest: {} };
    for (const reader of Object.keys(answers) as Reader[]) {
      for (const path of paths[reader]) answers[reader][path] = await answerTo(readers[reader], path);
    }
    return { answers, rows: rowCounts(postgres) };
  };
  const { sql, ...contents } = await until("a dump with no delivery attempted meanwhile", async () => {
    const [before, sql, after] = [await readAll(), postgres.dump(...DUMP_OPTIONS), await readAll()];
    return isDeepStrictEqual(before, after) && { sql, ...after };
  });

  const { version } = await ok(readers.admin.api.GET("/api/system"));
  const secret_key = readFileSync(join(server.dataDir, "server/secret.key"), "utf8");
  const whole: Manifest = { made_at: new Date().toISOString(), secret_key, ...manifest, ...contents };
  write(`${version}.sql`, sql.replace(UNPORTABLE, "").replace(/\n{3,}/g, "\n\n"));
  write(`${version}.json`, `${JSON.stringify(whole, null, 1)}\n`);
});

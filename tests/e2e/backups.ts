import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, ok, type Server, type User } from "../harness/index.ts";

export async function backUp(server: Server, ...flags: string[]): Promise<string> {
  const archive = join(server.dir, `backup${flags.join("")}.tar.gz`);
  expect(await server.run(["backup", archive, ...flags])).toMatchObject({ code: 0 });
  return archive;
}

export async function restore(server: Server, archive: string, ...flags: string[]): Promise<void> {
  expect(await server.run(["restore", archive, ...flags])).toMatchObject({ code: 0, stderr: "" });
}

/** Every table's rows and every sequence, but for the events that backup and restore add. */
export const CONTENTS = `
  SELECT tablename, query_to_xml(format('SELECT md5(string_agg(it::text, '','' ORDER BY it::text)) FROM %I it %s',
           tablename, CASE tablename WHEN 'audit_events' THEN 'WHERE action NOT LIKE ''backup.%''' END), false, true, '')::text
  FROM pg_tables WHERE schemaname = 'public' AND tablename <> '_sqlx_migrations'
  UNION ALL SELECT sequencename, last_value::text FROM pg_sequences WHERE sequencename NOT LIKE 'audit%'
  UNION ALL SELECT conname, convalidated::text FROM pg_constraint WHERE contype = 'f'
  UNION ALL SELECT tgname, tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
  ORDER BY 1, 2`;

/** Stores a variable, which only the server's key can read again. */
export async function storeSecret(user: User): Promise<void> {
  await ok(user.api.PUT("/api/me/env/{name}", { params: { path: { name: "KEPT" } }, body: { value: "sealed" } }));
}

export async function expectSecret(server: Pick<Server, "signIn">, { email, password }: User): Promise<void> {
  const shell = await (await server.signIn(email, password)).shell();
  expect((await shell.run("echo $KEPT")).output).toBe("sealed\n");
}

/** Runs a script as root, and gives what it prints. */
export const sh = (script: string, cwd: string): string =>
  execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8" });

// A database as one version left it, with what the API said of it then.
import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Client, RECEIVER_ADDRESS } from "../harness/index.ts";
import type { Postgres } from "../harness/postgres.ts";

export const FIXTURES = fileURLToPath(new URL("fixtures/", import.meta.url));
/** Nothing listens there. */
export const NOWHERE = `http://${RECEIVER_ADDRESS}:9`;
const DAY_MS = 86_400_000;
/** These follow from who asks, or from the asking. */
const NOT_STORED = ["current", "login_id", "last_used_at"];

export type Reader = "admin" | "owner" | "guest";

/** The keys and secrets were made for this dump, and open nothing else. */
export interface Manifest {
  made_at: string;
  secret_key: string;
  rows: Record<string, number>;
  accounts: Record<Reader, { email: string; password: string }>;
  /** The stored values that the API never gives back. */
  sealed: { variable: string; team_variable: string; git_token: string; webhook_secret: string };
  credentials: { api_token: string; service_token: string; instance_token: string; cookie: string; invite: string };
  ids: { instance: string; webhook: string; pending_request: string; idempotent_request: string };
  /** By reader and path. */
  answers: Record<Reader, Record<string, unknown>>;
}

export const IDEMPOTENT_CALL = {
  json: { operation: "publish the release", timeout: 86_400 },
  headers: { "idempotency-key": "from the dump" },
};

export const versions = () => readdirSync(FIXTURES).flatMap((name) => /^(.*)\.sql$/.exec(name)?.[1] ?? []);

/** Every time in both is moved on by whole days, to just after now, so that nothing in an old dump has expired. */
export function load(version: string): { sql: string; manifest: Manifest } {
  const read = (ending: string) => readFileSync(`${FIXTURES}${version}.${ending}`, "utf8");
  const days = Math.ceil((Date.now() - Date.parse(JSON.parse(read("json")).made_at)) / DAY_MS) + 1;
  const later = (date: string) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);
  const moved = (ending: string) => read(ending).replace(/\d{4}-\d\d-\d\d(?=[ T]\d\d:\d\d)/g, later);
  return { sql: moved("sql"), manifest: JSON.parse(moved("json")) };
}

export async function answerTo(client: Client, path: string): Promise<unknown> {
  const { status, text } = await client.send("GET", path);
  if (status !== 200) throw new Error(`GET ${path}: ${text}`);
  return JSON.parse(text, (key, value) => (NOT_STORED.includes(key) ? undefined : value));
}

/** An unlogged table holds nothing that must outlast a restart. */
export function rowCounts(postgres: Postgres): Record<string, number> {
  const count = "query_to_xml(format('SELECT count(*) FROM %I', relname), false, true, '')::text";
  return JSON.parse(
    postgres.run(`SELECT json_object_agg(relname, substring(${count} FROM '<count>(\\d+)')::int ORDER BY relname)
      FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relpersistence = 'p'`),
  );
}

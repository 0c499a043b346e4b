import { byId, type Client, ok, type Schemas, type User } from "../harness/index.ts";

export type Rule = Schemas["Rule"];
export type Request = Schemas["PermissionRequest"];

export const starting = (...prefixes: string[]): Rule["matcher"] => ({ kind: "prefixes", prefixes });

let named = 0;

export function addRule(user: User, rule: Rule, more: Partial<Schemas["NewRule"]> = {}) {
  return ok(user.api.POST("/api/rules", { body: { name: `rule ${++named}`, rule, ...more } }));
}

export const rulesOf = async (user: User, source: Schemas["RuleSource"]) =>
  (await ok(user.api.GET("/api/rules", { params: { query: { source } } }))).items;

export const removeRule = (user: User, id: string) => ok(user.api.DELETE("/api/rules/{id}", byId(id)));

/** Asks about a shell line, and does not wait. */
export const askToRun = (user: User, command: string, session?: string) =>
  user.ask({ session, operation: "Bash", details: { command } });

export const sendDecision = (client: Client, id: string, json: object) =>
  client.send<Request>("POST", `/api/permissions/${id}/decision`, { json });

export async function auditOf(client: Client, query: string): Promise<Schemas["AuditEvent"][]> {
  const { status, text, json } = await client.send<{ items: Schemas["AuditEvent"][] }>("GET", `/api/audit?${query}`);
  if (status !== 200) throw new Error(text);
  return json.items;
}

// A valid call of every operation of the API, and who may make it. The walks over the OpenAPI document fail for an
// operation that is missing here.
import {
  ADMIN,
  type Answer,
  type Client,
  cookiesOf,
  ok,
  type Schemas,
  type Server,
  secretOf,
  type User,
} from "../harness/index.ts";
import { ACCOUNT_OPERATIONS, type AccountWorld, furnishAccount } from "./operations-accounts.ts";
import { DELIVERY_OPERATIONS, type DeliveryWorld, furnishDeliveries } from "./operations-deliveries.ts";
import { EXTERNAL_OPERATIONS } from "./operations-external.ts";
import { ISOLATION_OPERATIONS } from "./operations-isolation.ts";
import { furnishProjects, PROJECT_OPERATIONS, type ProjectWorld } from "./operations-projects.ts";
import { furnishSharing, SHARING_OPERATIONS, type SharingWorld } from "./operations-sharing.ts";
import { addRule, type Rule, starting } from "./rules.ts";

/** What one user has, for a call to aim at. */
export interface World extends DeliveryWorld, AccountWorld, SharingWorld, ProjectWorld {
  server: Server;
  owner: User;
  instance: string;
  stoppedInstance: string;
  request: string;
  rule: string;
  token: string;
}

export interface Call {
  /** The value of the path's first parameter, and of its second. */
  id?: string;
  second?: string;
  query?: string;
  json?: Record<string, unknown>;
  body?: string | Buffer;
  headers?: Record<string, string>;
}

export interface Operation {
  /**
   * `public` needs nothing. `secret` needs a password, link or cookie, and a login is no substitute. `own` acts on
   * the caller's own things, `owned` names one user's thing, and `admin` needs the admin flag.
   */
  access: "public" | "secret" | "own" | "owned" | "admin";
  /** The scope that lets an API token make the call. With none, it takes a login. On `owned`, `admin` says that any admin may. */
  scopes?: Schemas["Scope"][];
  /** Whether an instance's token may make it, about that instance. */
  forInstance?: boolean;
  socket?: boolean;
  /** Its answer is the list of colleagues. */
  namesEveryone?: boolean;
  /** The call passes every check of access, and is then a 409 or 422 for this reason. */
  declined?: RegExp;
  /** Query parameters that take nearly any text. */
  freeText?: string[];
  call?: (world: World) => Call;
  /** For `secret`: what turns `call`, which has a wrong secret, into one that succeeds. */
  unlock?: (world: World, startUnclaimed: () => Promise<Server>) => Promise<Call & { server?: Server }>;
}

export const VARIABLE = "OWNERS_VARIABLE";
export const ROLE = "walker";
const PRICE = { model: "walk-model", input: 1, output: 2, cache_read: 0, cache_write: 0 };
const RULE: Rule = { effect: "deny", matcher: starting("walk") };
const password = "a password of some length";
const secret = "a guess";
const ANY_SCOPE: Schemas["Scope"][] = ["read", "instances", "request", "approve", "admin"];

let unique = 0;
const newEmail = () => `walk${++unique}@example.com`;
const theInstance = ({ instance }: World): Call => ({ id: instance });
const theStoppedInstance = ({ stoppedInstance }: World): Call => ({ id: stoppedInstance });

export const OPERATIONS: Record<string, Operation> = {
  "GET /healthz": { access: "public" },
  "GET /readyz": { access: "public" },
  "GET /api/setup": { access: "public" },
  "POST /api/setup": {
    access: "secret",
    call: () => ({ json: { ...ADMIN, name: "Admin", secret } }),
    async unlock(_, startUnclaimed) {
      const server = await startUnclaimed();
      return { server, json: { secret: secretOf(server.setupLink) } };
    },
  },
  "POST /api/auth/invite": {
    access: "secret",
    call: () => ({ json: { secret, password } }),
    async unlock({ server }) {
      const body = { email: newEmail(), name: "Invited" };
      const invited = await ok((await server.admin()).api.POST("/api/users", { body }));
      return { json: { secret: secretOf(invited.invite_url) } };
    },
  },
  "POST /api/auth/login": {
    access: "secret",
    call: () => ({ json: { email: ADMIN.email, password } }),
    unlock: async () => ({ json: ADMIN }),
  },
  "POST /api/auth/refresh": {
    access: "secret",
    unlock: async ({ server }) => ({
      headers: cookiesOf(await server.client().send("POST", "/api/auth/login", { json: ADMIN })),
    }),
  },
  "POST /api/auth/logout": { access: "own", scopes: ANY_SCOPE },

  "GET /api/me": { access: "own", scopes: ANY_SCOPE },
  "GET /api/me/token": { access: "own", scopes: ANY_SCOPE },
  "GET /api/me/env": { access: "own" },
  "PUT /api/me/env/{name}": { access: "own", call: () => ({ id: VARIABLE, json: { value: "new" } }) },
  "DELETE /api/me/env/{name}": { access: "owned", call: () => ({ id: VARIABLE }) },
  "GET /api/tokens": { access: "own" },
  "POST /api/tokens": { access: "own", call: () => ({ json: { name: "walk", scopes: ["read"] } }) },
  "DELETE /api/tokens/{id}": { access: "owned", call: ({ token }) => ({ id: token }) },

  "GET /api/users": { access: "admin", scopes: ["admin"] },
  "POST /api/users": { access: "admin", scopes: ["admin"], call: () => ({ json: { email: newEmail(), name: "New" } }) },
  "PATCH /api/users/{id}": {
    access: "admin",
    scopes: ["admin"],
    call: ({ owner }) => ({ id: owner.id, json: { disabled: false } }),
  },
  "GET /api/system": { access: "admin", scopes: ["admin"] },
  "GET /api/audit": { access: "own", scopes: ["read", "admin"] },
  "GET /api/audit/retention": { access: "own", scopes: ["read", "admin"] },
  "PUT /api/audit/retention": { access: "admin", scopes: ["admin"], call: () => ({ json: { days: 365 } }) },
  "GET /api/rules": { access: "own", scopes: ["read"] },
  "POST /api/rules": { access: "own", call: () => ({ json: { name: `walk ${++unique}`, rule: RULE } }) },
  "PUT /api/rules/{id}": {
    access: "owned",
    call: ({ rule }) => ({ id: rule, json: { name: `walk ${++unique}`, rule: RULE } }),
  },
  "DELETE /api/rules/{id}": { access: "owned", call: ({ rule }) => ({ id: rule }) },
  "POST /api/rules/try": { access: "own", scopes: ["read"], call: () => ({ json: { command: "make" } }) },
  "GET /api/agents": { access: "own", scopes: ["read", "instances"] },
  "PUT /api/agents/{agent_type}/key": {
    access: "own",
    call: () => ({ id: "claude", json: { key_id: "api_key", key: "sk-ant-dummy" } }),
  },
  "POST /api/agents/{agent_type}/login": {
    access: "own",
    scopes: ["instances"],
    call: () => ({ id: "claude", json: { name: `login ${++unique}` } }),
  },
  "GET /api/me/first-steps": { access: "own" },
  "GET /api/me/classifier": { access: "own" },
  "PUT /api/me/classifier": { access: "own", call: () => ({ json: { classifier: "local" } }) },

  "GET /api/usage": { access: "own", scopes: ["read", "admin"], freeText: ["model"] },
  "GET /api/prices": { access: "own", scopes: ["read", "admin"] },
  "PUT /api/prices": { access: "admin", scopes: ["admin"], call: () => ({ json: PRICE }) },
  "DELETE /api/prices/{model}": { access: "admin", scopes: ["admin"], call: () => ({ id: PRICE.model }) },

  "GET /api/roles": { access: "own", scopes: ["read", "instances"] },
  "PUT /api/me/roles/{name}": { access: "own", call: () => ({ id: ROLE, json: { source: "New." } }) },
  "DELETE /api/me/roles/{name}": { access: "owned", call: () => ({ id: ROLE }) },
  "PUT /api/team/roles/{name}": {
    access: "admin",
    scopes: ["admin"],
    call: () => ({ id: ROLE, json: { source: "New." } }),
  },
  "DELETE /api/team/roles/{name}": { access: "admin", scopes: ["admin"], call: () => ({ id: ROLE }) },
  "GET /api/me/preferences": { access: "own", scopes: ["read", "instances"] },
  "PUT /api/me/preferences": { access: "own", call: () => ({ json: { mode: "prompted" } }) },
  "POST /api/instances/preview": {
    access: "own",
    scopes: ["instances"],
    call: () => ({ json: { session_type: "bare" } }),
  },

  "GET /api/instances": { access: "own", scopes: ["read", "instances", "admin"], freeText: ["name"] },
  "POST /api/instances": { access: "own", scopes: ["instances"], call: () => ({ json: { session_type: "bare" } }) },
  "GET /api/instances/{id}": { access: "owned", scopes: ["read", "instances", "admin"], call: theInstance },
  "DELETE /api/instances/{id}": { access: "owned", scopes: ["instances"], call: theStoppedInstance },
  "POST /api/instances/{id}/stop": { access: "owned", scopes: ["instances", "admin"], call: theInstance },
  "POST /api/instances/{id}/restart": { access: "owned", scopes: ["instances"], call: theStoppedInstance },
  "POST /api/instances/{id}/interrupt": { access: "owned", scopes: ["instances"], call: theInstance },
  "POST /api/instances/{id}/prompt": {
    access: "owned",
    scopes: ["instances"],
    call: ({ instance }) => ({ id: instance, json: { text: "true" } }),
  },
  "POST /api/instances/{id}/say": {
    access: "owned",
    scopes: ["instances"],
    forInstance: true,
    call: ({ instance }) => ({ id: instance, json: { text: "Hello." } }),
  },
  "GET /api/instances/{id}/output": { access: "owned", scopes: ["read", "instances"], call: theInstance },
  "GET /api/instances/{id}/todos": { access: "owned", scopes: ["read", "instances"], call: theInstance },
  "GET /api/instances/{id}/transcript": { access: "owned", scopes: ["read", "instances"], call: theInstance },
  "GET /api/instances/{id}/usage": { access: "owned", scopes: ["read", "instances", "admin"], call: theInstance },
  "GET /api/instances/{id}/wait": { access: "owned", scopes: ["read", "instances", "admin"], call: theStoppedInstance },
  "GET /api/instances/{id}/terminal": {
    access: "owned",
    scopes: ["read", "instances"],
    socket: true,
    call: theInstance,
  },
  "GET /api/events": { access: "own", scopes: ["read"], socket: true },
  ...ACCOUNT_OPERATIONS,
  ...EXTERNAL_OPERATIONS,
  ...ISOLATION_OPERATIONS,
  ...PROJECT_OPERATIONS,
  ...DELIVERY_OPERATIONS,
  ...SHARING_OPERATIONS,

  "POST /api/permissions/request": {
    access: "owned",
    scopes: ["request"],
    forInstance: true,
    call: ({ instance }) => ({ query: "wait=0", json: { session: instance, operation: "deploy", timeout: 600 } }),
  },
  "GET /api/permissions": { access: "own", scopes: ["read", "approve"] },
  "GET /api/permissions/{id}": {
    access: "owned",
    scopes: ["read", "request", "approve"],
    forInstance: true,
    call: ({ request }) => ({ id: request }),
  },
  "POST /api/permissions/{id}/decision": {
    access: "owned",
    scopes: ["approve"],
    call: ({ request }) => ({ id: request, json: { decision: "allow" } }),
  },
};

/** Gives a user one of everything. */
export async function furnish(server: Server, user: User): Promise<World> {
  const owner = await server.signIn(user.email, user.password);
  const start = async () => (await owner.startInstance({ session_type: "bare" })).id;
  const [instance, stoppedInstance] = await Promise.all([start(), start()]);
  await owner.act(stoppedInstance, "stop");
  await ok(owner.api.PUT("/api/me/env/{name}", { params: { path: { name: VARIABLE } }, body: { value: "old" } }));
  const role = { params: { path: { name: ROLE } }, body: { source: "Old." } };
  await ok(owner.api.PUT("/api/me/roles/{name}", role));
  await ok((await server.admin()).api.PUT("/api/team/roles/{name}", role));
  const rule = await addRule(owner, RULE);
  const [request, token] = await Promise.all([owner.ask({ session: instance }), owner.createToken("read")]);
  return {
    ...(await furnishAccount(owner)),
    ...(await furnishProjects(owner)),
    ...(await furnishDeliveries(owner)),
    ...(await furnishSharing(server, owner, stoppedInstance)),
    server,
    owner,
    instance,
    stoppedInstance,
    request: request.id,
    rule: rule.id,
    token: token.id,
  };
}

export function perform(client: Client, name: string, call: Call): Promise<Answer> {
  const [method = "", template = ""] = name.split(" ");
  const values = [call.id, call.second];
  const path = template.replace(/\{\w+\}/g, () => values.shift() ?? "") + (call.query ? `?${call.query}` : "");
  return OPERATIONS[name]?.socket ? client.handshake(path, call.headers) : client.send(method, path, call);
}

export interface Described {
  parameters?: { name: string; in: string; schema: Record<string, unknown> }[];
  requestBody?: { required?: boolean };
  responses: Record<string, unknown>;
}

/** The operations of the live OpenAPI document, by "METHOD /path". */
export async function documentedOperations(server: Server): Promise<Map<string, Described>> {
  type Document = { paths: Record<string, Record<string, Described>> };
  const { paths } = (await server.client().send<Document>("GET", "/api/openapi.json")).json;
  return new Map(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, described]) => [`${method.toUpperCase()} ${path}`, described] as const),
    ),
  );
}

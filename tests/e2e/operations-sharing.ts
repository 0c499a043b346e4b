// The part of operations.ts that is about shares, service accounts and limits.
import { ok, type Server, type User } from "../harness/index.ts";
import type { Call, Operation } from "./operations.ts";
import { createServiceAccount, serviceToken, share } from "./sharing.ts";

export interface SharingWorld {
  /** The stopped instance is shared with them, and they approve for `serviceAccount`. */
  colleague: string;
  serviceAccount: string;
  serviceToken: string;
}

const ANY_READER: Operation["scopes"] = ["read", "instances", "admin"];
const ORIGIN = "service.example.com";

let unique = 0;
const admin = (call?: Operation["call"]): Operation => ({ access: "admin", scopes: ["admin"], call });
const forService = (call: Call = {}, more: Partial<Operation> = {}): Operation => ({
  access: "admin",
  call: ({ serviceAccount }) => ({ id: serviceAccount, ...call }),
  ...more,
});

/** Each DELETE comes after the PUT that makes what it removes. */
export const SHARING_OPERATIONS: Record<string, Operation> = {
  "GET /api/people": { access: "own", namesEveryone: true },
  "GET /api/instances/{id}/shares": {
    access: "owned",
    scopes: ["read", "instances"],
    call: ({ stoppedInstance }) => ({ id: stoppedInstance }),
  },
  "PUT /api/instances/{id}/shares/{user_id}": {
    access: "owned",
    call: ({ stoppedInstance, colleague }) => ({ id: stoppedInstance, second: colleague, json: { rights: ["view"] } }),
  },
  "DELETE /api/instances/{id}/shares/{user_id}": {
    access: "owned",
    call: ({ stoppedInstance, colleague }) => ({ id: stoppedInstance, second: colleague }),
  },
  "GET /api/team/sharing": { access: "own", scopes: ANY_READER },
  "PUT /api/team/sharing": admin(() => ({ json: { allow_drive: true } })),

  "GET /api/service-accounts": admin(),
  "POST /api/service-accounts": {
    access: "admin",
    call: ({ colleague }) => ({ json: { name: `walk-${++unique}`, approver_ids: [colleague] } }),
  },
  "PUT /api/service-accounts/{id}/approvers": {
    access: "admin",
    call: ({ serviceAccount, colleague }) => ({ id: serviceAccount, json: { approver_ids: [colleague] } }),
  },
  "GET /api/service-accounts/{id}/tokens": forService(),
  "POST /api/service-accounts/{id}/tokens": forService({ json: { name: "walk", scopes: ["read"] } }),
  "DELETE /api/service-accounts/{id}/tokens/{token_id}": {
    access: "admin",
    call: ({ serviceAccount, serviceToken }) => ({ id: serviceAccount, second: serviceToken }),
  },
  "GET /api/service-accounts/{id}/env": forService(),
  "PUT /api/service-accounts/{id}/env/{name}": forService({ second: "WALK", json: { value: "new" } }),
  "DELETE /api/service-accounts/{id}/env/{name}": forService({ second: "WALK" }),
  "GET /api/service-accounts/{id}/git": forService(),
  "PUT /api/service-accounts/{id}/git/tokens": forService({ json: { origin: ORIGIN, token: "t" } }),
  "DELETE /api/service-accounts/{id}/git/tokens": forService({ query: `origin=${ORIGIN}` }, { freeText: ["origin"] }),

  "GET /api/me/quota": { access: "own", scopes: ANY_READER },
  "GET /api/team/quotas": admin(),
  "GET /api/team/limits": admin(),
  "PUT /api/team/limits": admin(() => ({ json: { instances: null } })),
  "PUT /api/users/{id}/limits": admin(({ colleague }) => ({ id: colleague, json: { instances: 5 } })),
};

const furnished = new WeakMap<Server, Promise<SharingWorld>>();

async function furnishServer(server: Server): Promise<SharingWorld> {
  const admin = await server.admin();
  const body = { email: "walk-colleague@example.com", name: "Colleague" };
  const colleague = await ok(admin.api.POST("/api/users", { body }));
  const account = await createServiceAccount(admin, colleague);
  const token = await serviceToken(admin, account, "read");
  return { colleague: colleague.id, serviceAccount: account.id, serviceToken: token.id };
}

/** What only an admin can use up is made once for each server. */
export async function furnishSharing(server: Server, owner: User, stoppedInstance: string): Promise<SharingWorld> {
  const making = furnished.get(server) ?? furnishServer(server);
  furnished.set(server, making);
  const world = await making;
  await share(owner, stoppedInstance, { id: world.colleague }, "view");
  return world;
}

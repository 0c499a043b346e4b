// The part of operations.ts that is about passwords, devices, single sign-on and the team's variables.
import { ok, secretOf, type User } from "../harness/index.ts";
import type { Operation } from "./operations.ts";

export interface AccountWorld {
  /** The login that the owner calls with. */
  login: string;
}

const TEAM_VARIABLE = "WALKED_BY_THE_TEAM";
/** sso.spec.ts has servers with a provider. */
const declined = /Single sign-on is off/;

export const ACCOUNT_OPERATIONS: Record<string, Operation> = {
  "GET /api/auth/sso": { access: "public" },
  "POST /api/auth/sso": { access: "public", declined },
  "POST /api/auth/sso/finish": { access: "secret", declined, call: () => ({ json: { code: "a", state: "guess" } }) },
  "POST /api/me/sso": { access: "own", declined },
  "POST /api/auth/pair": {
    access: "secret",
    call: () => ({ json: { secret: "a guess" } }),
    unlock: async ({ owner }) => ({ json: { secret: secretOf((await ok(owner.api.POST("/api/me/pairing"))).url) } }),
  },
  "POST /api/me/pairing": { access: "own" },
  "DELETE /api/me/pairing": { access: "own" },
  "GET /api/me/logins": { access: "own" },
  "DELETE /api/me/logins": { access: "own" },
  "DELETE /api/me/logins/{id}": { access: "owned", call: ({ login }) => ({ id: login }) },
  "PUT /api/me/password": {
    access: "own",
    declined: /wrong_password/,
    call: () => ({ json: { current_password: "a guess", password: "a password of some length" } }),
  },
  "POST /api/users/{id}/reset": { access: "admin", call: ({ owner }) => ({ id: owner.id }) },
  "DELETE /api/users/{id}/files": {
    access: "admin",
    scopes: ["admin"],
    declined: /Offboard this user first/,
    call: ({ owner }) => ({ id: owner.id }),
  },
  "GET /api/team/env": { access: "own" },
  "PUT /api/team/env/{name}": { access: "admin", call: () => ({ id: TEAM_VARIABLE, json: { value: "new" } }) },
  "DELETE /api/team/env/{name}": { access: "admin", call: () => ({ id: TEAM_VARIABLE }) },
};

export async function furnishAccount(owner: User): Promise<AccountWorld> {
  const { items } = await ok(owner.api.GET("/api/me/logins"));
  return { login: items.find(({ current }) => current)?.id ?? "" };
}

import { randomUUID } from "node:crypto";
import { byId, type Client, ok, type Schemas, type Server, User } from "../harness/index.ts";

type Someone = { id: string };

const shareOf = (id: string, { id: user_id }: Someone) => ({ params: { path: { id, user_id } } });

export const share = (owner: Client, instance: string, guest: Someone, ...rights: Schemas["ShareRight"][]) =>
  ok(owner.api.PUT("/api/instances/{id}/shares/{user_id}", { ...shareOf(instance, guest), body: { rights } }));

export const unshare = (by: Client, instance: string, guest: Someone) =>
  ok(by.api.DELETE("/api/instances/{id}/shares/{user_id}", shareOf(instance, guest)));

export function createServiceAccount(admin: Client, ...approvers: Someone[]): Promise<Schemas["ServiceAccount"]> {
  const body = { name: `ci-${randomUUID().slice(0, 8)}`, approver_ids: approvers.map(({ id }) => id) };
  return ok(admin.api.POST("/api/service-accounts", { body }));
}

export const serviceToken = (admin: Client, { id }: Someone, ...scopes: Schemas["Scope"][]) =>
  ok(admin.api.POST("/api/service-accounts/{id}/tokens", { ...byId(id), body: { name: "job", scopes } }));

/** A new service account, as a caller whose token starts instances and asks. */
export async function serviceUser(server: Server, admin: Client, ...approvers: Someone[]): Promise<User> {
  const account = await createServiceAccount(admin, ...approvers);
  const { token } = await serviceToken(admin, account, "read", "instances", "request");
  const home = `${server.dataDir}/homes/${account.id}`;
  return new User(server.url, { id: account.id, email: "", password: "", token, home }, server.client().options);
}

/** Sets one user's own limits, which leaves the rest of a shared server alone. */
export const limit = (admin: Client, { id }: Someone, body: Schemas["Limits"]) =>
  ok(admin.api.PUT("/api/users/{id}/limits", { ...byId(id), body }));

import type { GitHost } from "../harness/git-host.ts";
import { byId, ok, type Schemas, type ScriptedModel, type ServerOptions, type User, until } from "../harness/index.ts";

export type Project = Schemas["Project"];

/** The options of a server whose sandboxes reach this git host. */
export const reaching = (host: GitHost, model: ScriptedModel): ServerOptions => ({
  env: { AGENTWIRE_SANDBOX__HOST_PORTS: [model.port, ...host.ports].join() },
});

export function settled(user: User, { id }: Project): Promise<Project> {
  return until("the clone to end", async () => {
    const project = await ok(user.api.GET("/api/projects/{id}", byId(id)));
    return project.status !== "cloning" && project;
  });
}

/** Creates a project, and gives it once it is ready or has failed. */
export async function createProject(user: User, name: string, git_url?: string): Promise<Project> {
  return settled(user, await ok(user.api.POST("/api/projects", { body: { name, git_url } })));
}

export async function trust(user: User, { id }: Project): Promise<Schemas["Finding"][]> {
  const { findings, digest } = await ok(user.api.GET("/api/projects/{id}/trust", byId(id)));
  await ok(user.api.PUT("/api/projects/{id}/trust", { ...byId(id), body: { trusted: true, digest } }));
  return findings;
}

export const diffOf = (user: User, id: string) => ok(user.api.GET("/api/instances/{id}/diff", byId(id)));

export async function worktreesOf(user: User, { id }: Project): Promise<Schemas["Worktree"][]> {
  return (await ok(user.api.GET("/api/projects/{id}/worktrees", byId(id)))).items;
}

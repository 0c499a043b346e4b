// The part of operations.ts that is about projects.
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ok, type User } from "../harness/index.ts";
import { writeAs } from "./claude.ts";
import type { Call, Operation, World } from "./operations.ts";
import { createProject } from "./projects.ts";

export interface ProjectWorld {
  project: string;
  /** Stopped, in a worktree of `project` with one new file. */
  worker: string;
  workerPath: string;
  spareProject: string;
}

const ORIGIN = "owner.example.com";
const READ: Operation["scopes"] = ["read", "instances"];
const DRIVE: Operation["scopes"] = ["instances"];

let unique = 0;
const owned = (
  scopes: Operation["scopes"],
  aim: keyof World,
  call: Call = {},
  more: Partial<Operation> = {},
): Operation => ({
  access: "owned",
  scopes,
  call: (world) => ({ id: `${world[aim]}`, ...call }),
  ...more,
});

let bundle: Buffer | undefined;
function aBundle(): Buffer {
  const script =
    "git init -q; git -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty; git bundle create -q - --all";
  bundle ??= execFileSync("bash", ["-ec", script], { cwd: mkdtempSync(join(tmpdir(), "bundle-")), stdio: "pipe" });
  return bundle;
}

/** They run in this order, and what one of them uses up no later one needs. */
export const PROJECT_OPERATIONS: Record<string, Operation> = {
  "GET /api/me/git": { access: "own" },
  "PUT /api/me/git/identity": { access: "own", call: () => ({ json: { name: "A", email: "a@example.com" } }) },
  "PUT /api/me/git/tokens": { access: "own", call: () => ({ json: { origin: "example.com", token: "t" } }) },
  "DELETE /api/me/git/tokens": { access: "owned", freeText: ["origin"], call: () => ({ query: `origin=${ORIGIN}` }) },

  "GET /api/instances/{id}/diff": owned(READ, "worker", {}, { freeText: ["path"] }),
  "GET /api/instances/{id}/patch": owned(READ, "worker"),
  "GET /api/instances/{id}/files": owned(DRIVE, "worker", { query: "path=new.txt" }, { freeText: ["path"] }),
  "POST /api/instances/{id}/files": owned(
    DRIVE,
    "worker",
    { query: "name=a", body: "a" },
    { freeText: ["name", "directory"] },
  ),
  "POST /api/instances/{id}/review": owned(
    DRIVE,
    "worker",
    { json: { comments: [{ path: "new.txt", line: 1, text: "Why?" }] } },
    { declined: /is a shell/ },
  ),
  "POST /api/instances/{id}/commit": owned(DRIVE, "worker", { json: { message: "Add" } }),
  "POST /api/instances/{id}/push": owned(DRIVE, "worker", {}, { declined: /no remote/ }),
  "POST /api/instances/{id}/fork": owned(DRIVE, "instance", { json: { name: "walk-fork" } }),
  "POST /api/instances/{id}/shell": owned(DRIVE, "instance"),
  "POST /api/instances/{id}/recreate": owned(DRIVE, "stoppedInstance"),

  "GET /api/projects": { access: "own", scopes: READ },
  "POST /api/projects": { access: "own", scopes: DRIVE, call: () => ({ json: { name: `walk ${++unique}` } }) },
  "POST /api/projects/bundle": {
    access: "own",
    scopes: DRIVE,
    freeText: ["name"],
    call: () => ({ query: `name=walk${++unique}`, body: aBundle() }),
  },
  "GET /api/projects/{id}": owned(READ, "project"),
  "GET /api/projects/{id}/branches": owned(READ, "project"),
  "GET /api/projects/{id}/worktrees": owned(READ, "project"),
  "GET /api/projects/{id}/trust": owned(DRIVE, "project"),
  "PUT /api/projects/{id}/trust": owned(DRIVE, "project", { json: { trusted: false } }),
  "POST /api/projects/{id}/retry": owned(DRIVE, "project", {}, { declined: /has failed/ }),
  "POST /api/projects/{id}/fetch": owned(DRIVE, "project", {}, { declined: /no remote/ }),
  "PUT /api/projects/{id}/remote": owned(DRIVE, "project", { json: { git_url: "https://example.com/a.git" } }),
  "DELETE /api/projects/{id}/worktrees": {
    access: "owned",
    scopes: DRIVE,
    freeText: ["path"],
    call: ({ project, workerPath }) => ({ id: project, query: `force=true&path=${workerPath}` }),
  },
  "DELETE /api/projects/{id}": owned(DRIVE, "spareProject"),
};

const furnished = new Map<string, ProjectWorld>();

/** Once for each user, since a walk furnishes after every call and repositories take time. */
export async function furnishProjects(owner: User): Promise<ProjectWorld> {
  const earlier = furnished.get(owner.id);
  if (earlier) return earlier;
  const [project, spare] = await Promise.all([createProject(owner, "walked"), createProject(owner, "spare")]);
  const worker = await owner.startInstance({ session_type: "bare", project_id: project.id, branch: "work" });
  await owner.act(worker.id, "stop");
  writeAs(owner, owner.hostPath(worker, "new.txt"), "new\n");
  await ok(owner.api.PUT("/api/me/git/tokens", { body: { origin: ORIGIN, token: "t" } }));
  const world = { project: project.id, worker: worker.id, workerPath: worker.path, spareProject: spare.id };
  furnished.set(owner.id, world);
  return world;
}

import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expectDenialHolds, holdCall, type Instance, requestsOf, restart, runTurn, writeAs } from "../e2e/claude.ts";
import { createProject, trust } from "../e2e/projects.ts";
import { ok, type Play, type Schemas, type Script, type ScriptedModel, type User, until } from "../harness/index.ts";
import type { Files, Profile } from "./profile.ts";

export const urlOf = (model: ScriptedModel): string => model.url;

/** Writes files as their user would, and gives a function that puts back what was there. */
export function plant(user: User, directory: string, files: Files = {}): () => void {
  const undos = Object.entries(files).map(([name, content]) => {
    const path = join(directory, name);
    const before = existsSync(path) ? readFileSync(path, "utf8") : undefined;
    writeAs(user, path, content);
    return () => (before === undefined ? rmSync(path, { force: true }) : writeAs(user, path, before));
  });
  return () => {
    for (const undo of undos) undo();
  };
}

/** A user who has never run this agent, and has done only what points it at the scripted model. */
export class Owner {
  private constructor(
    readonly profile: Profile,
    readonly user: User,
    readonly model: ScriptedModel,
  ) {}

  static async prepare(profile: Profile, user: User, model: ScriptedModel): Promise<Owner> {
    // The home exists once the user's runner has started.
    await user.act((await user.startInstance({ session_type: "bare" })).id, "stop");
    plant(user, user.home, Object.fromEntries([profile.settings]));
    plant(user, user.home, profile.home?.(urlOf(model)));
    return new Owner(profile, user, model);
  }

  async start(body: Schemas["NewInstance"] = {}): Promise<Agent> {
    const { type, model } = this.profile;
    return new Agent(this, await this.user.startInstance({ agent_type: type, model, ...body }));
  }

  /** The part of a start's body that puts it in a new worktree of a new project. */
  async worktree({ trusted }: { trusted: boolean }): Promise<Schemas["NewInstance"]> {
    const project = await createProject(this.user, "app");
    if (trusted) await trust(this.user, project);
    return { project_id: project.id, branch: "work" };
  }

  /** Starts in a worktree that has these files, of a project that its user has not trusted. */
  async startInRepository(files: (path: string) => Files): Promise<Agent> {
    const agent = await this.start(await this.worktree({ trusted: false }));
    await this.user.act(agent.id, "stop");
    plant(this.user, agent.path(), files(agent.started.path));
    await agent.restart();
    return agent;
  }

  /** The user's live processes, by id. */
  processes(): Map<number, string> {
    const uid = `${statSync(this.user.home).uid}`;
    const table = execFileSync("ps", ["-ww", "-U", uid, "-o", "state=,pid=,args="], { encoding: "utf8" });
    return new Map([...table.matchAll(/^[^Z] +(\d+) (.*)$/gm)].map(([, pid, command = ""]) => [Number(pid), command]));
  }

  pidsOf(command: RegExp): number[] {
    return [...this.processes()].filter(([, line]) => command.test(line)).map(([pid]) => pid);
  }
}

/** One instance of the agent under test. */
export class Agent {
  readonly user: User;
  readonly model: ScriptedModel;
  readonly id: string;

  constructor(
    readonly owner: Owner,
    /** As it was when it had just started. */
    public started: Instance,
  ) {
    this.user = owner.user;
    this.model = owner.model;
    this.id = started.id;
  }

  /** The host's path for the working directory, or for a file in it. */
  path(...file: string[]): string {
    return this.user.hostPath(this.started, ...file);
  }

  now(): Promise<Instance> {
    return this.user.instance(this.id);
  }

  async restart(): Promise<void> {
    this.started = await restart(this.user, await this.now());
  }

  /** Submits a prompt that plays this script. */
  async begin(script: Script): Promise<{ play: Play; turn: number; end(): Promise<Instance> }> {
    const play = this.model.script(script);
    const { turn } = await this.user.prompt(this.id, play.prompt);
    return { play, turn, end: () => this.user.waitForTurn(this.id, turn) };
  }

  /** Plays a script to the end of its turn, and allows whatever it asks for. */
  async play(script: Script): Promise<{ play: Play; ended: Instance }> {
    const { play, turn } = await this.begin(script);
    const ended = await until(`the end of turn ${turn}`, async () => {
      const [request] = await this.pending();
      if (request) await this.user.decide(request.id, "allow");
      const instance = await this.now();
      return (instance.last_turn?.n ?? 0) >= turn && instance;
    });
    return { play, ended };
  }

  run(prompt: string): Promise<Instance> {
    return runTurn(this.user, this.id, prompt);
  }

  /** Has the model try to make a file that is not there, and waits until the gate holds that call. */
  holdCall(): ReturnType<typeof holdCall> {
    rmSync(this.path("ran.txt"), { force: true });
    return holdCall(this.user, this.model, this.started);
  }

  expectDenialHolds(): Promise<void> {
    rmSync(this.path("ran.txt"), { force: true });
    return expectDenialHolds(this.user, this.model, this.started);
  }

  requests(): Promise<Schemas["PermissionRequest"][]> {
    return requestsOf(this.user, this.id);
  }

  async pending(): Promise<Schemas["PermissionRequest"][]> {
    const query = { status: "pending", instance_id: this.id } as const;
    return (await ok(this.user.api.GET("/api/permissions", { params: { query } }))).items;
  }
}

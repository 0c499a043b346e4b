// A real Docker engine, with the images that tests/deploy/images has made, and AgentWire in its containers.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, Program, REPOSITORY, type ScriptedModel, User, until } from "../harness/index.ts";
import { command } from "./command.ts";
import { Deployment } from "./deployment.ts";

const MADE = join(REPOSITORY, "target/deploy");
const BIN = join(MADE, "engine/bin");
/** The box's own address on the engine's default network. */
export const GATEWAY = "172.17.0.1";
export const DATA_DIR = "/var/lib/agentwire";
const IMAGES = { agentwire: "agentwire", "agentwire-team": "extended", "postgres:17": "postgres" };

export const client = (name: string) => ["env", "DOCKER_HOST=unix:///run/docker.sock", join(BIN, name)];

export const docker = async (...args: string[]) => (await command([...client("docker"), ...args])).trim();

export const compose = (...args: string[]) => command([...client("docker-compose"), ...args]);

/** Images stay from one run to the next. */
export async function removeContainers(): Promise<void> {
  const all = await docker("ps", "--all", "--quiet");
  if (all) await docker("rm", "--force", ...all.split("\n"));
  for (const kind of ["volume", "network", "image"]) await docker(kind, "prune", "--force");
}

export async function startEngine(): Promise<Program> {
  if (!process.env.E2E_BOXED) throw new Error("A container engine is started only inside scripts/box.");
  const settings = ["--data-root", join(MADE, "docker"), "--bip", `${GATEWAY}/16`, "--config-file", "/run/docker.json"];
  await command(["tee", "/run/docker.json"], "{}");
  const engine = new Program(["dockerd", ...settings], { PATH: `${BIN}:/usr/sbin:/usr/bin` }, "/");
  await until("the engine", () => {
    if (!engine.isRunning) throw new Error(`dockerd ended; has tests/deploy/images been run?\n${engine.stderr}`);
    return docker("info").catch(() => "");
  });
  for (const [image, file] of Object.entries(IMAGES)) {
    const loaded = await docker("images", "--quiet", "--no-trunc", image);
    const id = readFileSync(join(MADE, `${file}.id`), "utf8").trim();
    if (loaded !== `sha256:${id}`) await docker("load", "--input", join(MADE, `${file}.tar`));
  }
  await removeContainers();
  return engine;
}

/** What stands in for the set-up link and for each agent's own sign-in. */
export function settingsFor(model: ScriptedModel): Record<string, string> {
  return {
    ...model.environment,
    AGENTWIRE_SANDBOX__PASS_ENV: Object.keys(model.environment).join(),
    AGENTWIRE_ADMIN_EMAIL: ADMIN.email,
    AGENTWIRE_ADMIN_PASSWORD: ADMIN.password,
  };
}

export const inspect = (container: string, template: string) => docker("inspect", "--format", template, container);

export function waitForHealth(container: string, wanted: string): Promise<boolean> {
  const reached = async () => {
    const [state, health] = (await inspect(container, "{{.State.Status}} {{.State.Health.Status}}")).split(" ");
    if (state === "exited") throw new Error(`The container ended:\n${await logOf(container)}`);
    return health === wanted;
  };
  return until(`the container to be ${wanted}`, reached, 180_000);
}

export const logOf = (container: string) =>
  command(["sh", "-c", '"$@" 2>&1', "sh", ...client("docker"), "logs", container]);

/** The server in a container, through its published port and with its own certificate. */
export class Container extends Deployment {
  private constructor(
    readonly id: string,
    /** The data directory, as the box sees it. */
    readonly volume: string,
    port: string,
  ) {
    const pem = readFileSync(join(volume, "server/self-signed.pem"), "utf8");
    super(`https://localhost:${port}`, { ca: pem.slice(0, pem.indexOf("-----BEGIN PRIVATE")) });
  }

  /** `docker run` with one volume and one port. */
  static async run(volume: string, env: Record<string, string>, flags: string[] = [], image = "agentwire") {
    const variables = Object.entries(env).flatMap(([name, value]) => ["--env", `${name}=${value}`]);
    const basics = ["--detach", "--pull=never", "--publish", "8765", "--volume", `${volume}:${DATA_DIR}`];
    return Container.of(await docker("run", ...basics, ...variables, ...flags, image));
  }

  static async of(id: string): Promise<Container> {
    await waitForHealth(id, "healthy");
    const port = await inspect(id, '{{(index .NetworkSettings.Ports "8765/tcp" 0).HostPort}}');
    return new Container(id, await inspect(id, "{{(index .Mounts 0).Source}}"), port);
  }

  /** The home is in the tests' reach here, so the helpers for a host's users work. */
  override async signIn(email: string, password: string): Promise<User> {
    const user = await super.signIn(email, password);
    return new User(this.url, { ...user, home: join(this.volume, "homes", user.id) }, this.options);
  }

  /** Runs a script as the container's root. */
  exec(script: string): Promise<string> {
    return docker("exec", this.id, "bash", "-c", script);
  }
}

export const homeOf = (user: User) => `${DATA_DIR}/homes/${user.id}`;

import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ScriptedModel } from "../model/index.ts";
import { Client, type ClientOptions, ok } from "./client.ts";
import { type Environment, type Outcome, Program } from "./program.ts";
import { User } from "./user.ts";

export const REPOSITORY = fileURLToPath(new URL("../..", import.meta.url));
export const BINARY = resolve(process.env.AGENTWIRE_BIN ?? join(REPOSITORY, "target/debug/agentwire"));
export const TOOLS_DIR = process.env.E2E_TOOLS_DIR ?? join(REPOSITORY, "tests/agents");
export const ADMIN = { email: "admin@example.com", password: "admin password for tests" };
/** The one inner address that push, ntfy and webhooks may go to. */
export const RECEIVER_ADDRESS = "127.77.0.1";
/** scripts/isolated makes this account. */
export const ORDINARY_USER = "agentwire-e2e";
export const AS_ORDINARY_USER = ["setpriv", "--reuid", ORDINARY_USER, "--regid", ORDINARY_USER, "--clear-groups"];

const PATH = `/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:${dirname(process.execPath)}`;

export interface ServerOptions {
  /** Tests run as root, and so does the server unless this says `user`. */
  runAs?: "root" | "user";
  /** Added to the server's environment. `undefined` removes a default. */
  env?: Environment;
  /** The text of config.yaml. */
  config?: string;
  /** A command that runs the server, such as `unshare ...`. It runs as root, before `runAs` applies. */
  prefix?: string[];
  binary?: string;
  /** Runs a private copy of the binary, which the test may replace. */
  copyBinary?: boolean;
  listen?: string;
  /** The data directory, relative to the server's own temporary directory. */
  dataDir?: string;
  /** Makes it a replica of this server, on the same data directory. Both need `DATABASE_URL`. */
  beside?: Server;
  /** With `false` there is no user, and the server prints a set-up link. */
  admin?: boolean;
  /** Every instance is pointed at this model. */
  model?: ScriptedModel;
}

let addressesUsed = 0;

/** A loopback address that has not been used, so that no test spends another's sign-in allowance. */
export function freshAddress(): string {
  addressesUsed += 1;
  return `127.1.${Math.floor(addressesUsed / 250)}.${(addressesUsed % 250) + 1}`;
}

/** The real `agentwire serve`, with a cleared environment and a home and data directory of its own. */
export class Server {
  readonly dir = mkdtempSync(join(tmpdir(), "aw-"));
  readonly home = join(this.dir, "home");
  readonly dataDir: string;
  readonly binary: string;
  /** A change to this takes effect at the next start. */
  readonly env: Environment;
  url = "";
  /** The certificate that its clients trust, where a proxy ends TLS for it. */
  ca?: string;
  #listen: string;
  #usersCreated = 0;
  readonly #runs: Program[] = [];

  constructor(private readonly options: ServerOptions = {}) {
    const { runAs, env, config, binary = BINARY, copyBinary, listen, dataDir, admin = true, model } = options;
    this.dataDir = options.beside?.dataDir ?? join(this.dir, dataDir ?? "data");
    this.binary = copyBinary ? join(this.dir, "agentwire") : binary;
    this.#listen = listen ?? "127.0.0.1:0";
    this.env = {
      PATH,
      HOME: this.home,
      LANG: "C.UTF-8",
      AGENTWIRE_TOOLS_DIR: TOOLS_DIR,
      AGENTWIRE_NOTIFICATIONS__ALLOWED_NETWORKS: RECEIVER_ADDRESS,
      ...(admin && { AGENTWIRE_ADMIN_EMAIL: ADMIN.email, AGENTWIRE_ADMIN_PASSWORD: ADMIN.password }),
      ...(model && {
        ...model.environment,
        AGENTWIRE_SANDBOX__PASS_ENV: Object.keys(model.environment).join(),
        AGENTWIRE_SANDBOX__HOST_PORTS: `${model.port}`,
      }),
      ...env,
    };

    chmodSync(this.dir, 0o755);
    mkdirSync(join(this.home, ".agentwire"), { recursive: true });
    // Always there, so that the server never falls back to this machine's /etc/agentwire.
    writeFileSync(join(this.home, ".agentwire/config.yaml"), config ?? "{}\n");
    if (copyBinary) copyFileSync(binary, this.binary);
    if (runAs === "user") execFileSync("chown", ["-R", `${ORDINARY_USER}:`, this.dir]);
  }

  get port(): number {
    return Number(new URL(this.url).port);
  }

  get pid(): number {
    return this.#current.pid;
  }

  get isRunning(): boolean {
    return this.#current.isRunning;
  }

  /** What the latest start has printed. */
  get stdout(): string {
    return this.#current.stdout;
  }

  /** The log of every start so far. */
  get log(): string {
    return this.#runs.map((run) => run.stderr).join("");
  }

  get setupLink(): string {
    const link = /^Create the first admin: (\S+)$/m.exec(this.stdout)?.[1];
    if (!link) throw new Error(`There is no set-up link in:\n${this.stdout}`);
    return link;
  }

  /** Starts the server and waits until it listens. After a `kill`, it takes the same port and data again. */
  async start(): Promise<this> {
    const run = this.#serve();
    this.url = await run.printed(/(?:^|")AgentWire is listening on (\S+?)\/?[\n"]/m);
    this.#listen = this.#listen.replace(/:0$/, `:${this.port}`);
    if (this.options.admin === false && this.#runs.length === 1) await run.printed(/(\/setup#\S+)\n/);
    return this;
  }

  /** Starts a server that should refuse to run. If it listens instead, that is an error. */
  async failToStart(): Promise<Outcome> {
    const run = this.#serve();
    const listens = await run.printed(/(listening)/).catch(() => run.isRunning);
    if (listens) throw new Error(`The server did not end:\n${run.stdout}${run.stderr}`);
    return run.outcome();
  }

  /** Signals the server alone, and waits for its end. */
  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Outcome> {
    return this.#current.kill(signal);
  }

  /** Runs another `agentwire` command on this server's data directory, as the same user. */
  run(args: string[]): Promise<Outcome> {
    return this.#spawn([], args).outcome();
  }

  /** Such a command as a shell line, on the server's own `prefix`. */
  commandLine(args: string[]): string {
    const words = this.#argv(this.options.prefix ?? [], args);
    return words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  }

  /** Ends the server, its runners and its database, and removes their files. */
  async dispose(): Promise<void> {
    const { code, stderr } = this.options.beside ? { code: 0, stderr: "" } : await this.run(["shutdown"]);
    await Promise.all(this.#runs.map((run) => run.kill("SIGKILL")));
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
    if (this.url && code !== 0) throw new Error(`agentwire shutdown failed: ${stderr}`);
  }

  /** A caller with this token, or with none, at an address of its own. */
  client(token?: string, options: ClientOptions = {}): Client {
    return new Client(this.url, { token, from: freshAddress(), ca: this.ca, ...options });
  }

  async signIn(email: string, password: string): Promise<User> {
    const { api, options } = this.client();
    const { user, access_token: token } = await ok(api.POST("/api/auth/login", { body: { email, password } }));
    const home = join(this.dataDir, "homes", user.id);
    return new User(this.url, { id: user.id, email: user.email, password, token, home }, options);
  }

  /** A new login of the first admin. */
  admin(): Promise<User> {
    return this.signIn(ADMIN.email, ADMIN.password);
  }

  async createUser({ admin = false } = {}): Promise<User> {
    const n = ++this.#usersCreated;
    const body = { email: `user${n}@example.com`, name: `User ${n}`, password: `password of user ${n}`, admin };
    await ok((await this.admin()).api.POST("/api/users", { body }));
    return this.signIn(body.email, body.password);
  }

  get #current(): Program {
    const run = this.#runs.at(-1);
    if (!run) throw new Error("The server has not been started.");
    return run;
  }

  #serve(): Program {
    const run = this.#spawn(this.options.prefix ?? [], ["serve", "--listen", this.#listen]);
    this.#runs.push(run);
    return run;
  }

  #spawn(prefix: string[], args: string[]): Program {
    return new Program(this.#argv(prefix, args), this.env, this.dir);
  }

  #argv(prefix: string[], args: string[]): string[] {
    const identity = this.options.runAs === "user" ? AS_ORDINARY_USER : [];
    return [...prefix, ...identity, this.binary, ...args, "--data-dir", this.dataDir];
  }
}

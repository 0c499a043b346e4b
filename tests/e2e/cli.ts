// The built binary on a machine of the user's own: an empty home, and no settings but what a test gives it.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BINARY, test as base, type Environment, expect, type Outcome, type User } from "../harness/index.ts";
import { Pty, type PtyOptions } from "../harness/pty.ts";

export const PREFIX = "\x1d";

export class Laptop {
  readonly home = mkdtempSync(join(tmpdir(), "laptop-"));
  readonly env: Environment = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: this.home, LANG: "C.UTF-8" };
  readonly configFile = join(this.home, ".agentwire/config.yaml");
  readonly loginFile = join(this.home, ".agentwire/login.json");
  cwd = this.home;
  readonly #ptys: Pty[] = [];

  /** As with `AGENTWIRE_URL` and `AGENTWIRE_TOKEN` exported. */
  use(url: string, token: string): this {
    Object.assign(this.env, { AGENTWIRE_URL: url, AGENTWIRE_TOKEN: token });
    return this;
  }

  async useToken(user: User, ...scopes: Parameters<User["createToken"]>): Promise<this> {
    return this.use(user.url, (await user.createToken(...scopes)).token);
  }

  configure(text: string): void {
    mkdirSync(join(this.home, ".agentwire"), { recursive: true });
    writeFileSync(this.configFile, text);
  }

  /** Starts a command under a PTY. */
  open(args: string[], size: Pick<PtyOptions, "cols" | "rows"> = {}): Pty {
    return this.openProgram([BINARY, ...args], size);
  }

  openProgram(command: string[], size: Pick<PtyOptions, "cols" | "rows"> = {}): Pty {
    const pty = new Pty(command, { env: this.env, cwd: this.cwd, ...size });
    this.#ptys.push(pty);
    return pty;
  }

  /** Runs a command under a PTY, expects this exit code, and gives what the terminal shows. */
  async run(args: string[], code = 0): Promise<string> {
    const pty = this.open(args, { cols: 160 });
    expect(await pty.ended(), pty.text).toBe(code);
    return pty.text;
  }

  /** Runs a command as a script would, with no terminal. */
  pipe(args: string[], input = ""): Promise<Outcome> {
    return new Promise((resolve) => {
      const options = { env: this.env, cwd: this.cwd, maxBuffer: 64 << 20 };
      const child = execFile(BINARY, args, options, (_, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  async json(args: string[], code = 0) {
    const outcome = await this.pipe([...args, "--json"]);
    expect(outcome.code, outcome.stderr + outcome.stdout).toBe(code);
    return JSON.parse(outcome.stdout);
  }

  /** Expects a failure with one line, on standard error. */
  async refuses(args: string[], wanted: RegExp, input = ""): Promise<void> {
    const outcome = await this.pipe(args, input);
    expect(outcome).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(/^agentwire: [^\n]+\n$/) });
    expect(outcome.stderr).toMatch(wanted);
  }

  async close(): Promise<void> {
    await Promise.all(this.#ptys.map((pty) => pty.hangUp()));
  }
}

export const test = base.extend<{ laptop: Laptop; cli: Laptop }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  laptop: async ({}, use) => {
    const laptop = new Laptop();
    await use(laptop);
    await laptop.close();
  },
  /** A laptop with a token of `user` that has the scopes of a stored login. */
  cli: async ({ laptop, user }, use) => use(await laptop.useToken(user, "read", "instances")),
});

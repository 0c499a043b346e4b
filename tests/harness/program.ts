import { type ChildProcess, spawn } from "node:child_process";
import { until } from "./until.ts";

export type Environment = Record<string, string | undefined>;

export interface Outcome {
  /** Null if a signal ended it. */
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A child process with exactly the given environment, and all that it has printed. */
export class Program {
  stdout = "";
  stderr = "";
  readonly #child: ChildProcess;
  readonly #ended: Promise<unknown>;

  constructor([command = "", ...args]: string[], env: Environment, cwd: string) {
    this.#child = spawn(command, args, { env, cwd, stdio: ["ignore", "pipe", "pipe"] });
    // Not "close": a daemon that it started may hold the pipes open.
    this.#ended = new Promise((resolve) => this.#child.once("exit", resolve).once("error", resolve));
    this.#child.on("error", (error) => {
      this.stderr += error.message;
    });
    for (const stream of ["stdout", "stderr"] as const) {
      this.#child[stream]?.setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
  }

  get pid(): number {
    return this.#child.pid ?? Number.NaN;
  }

  get isRunning(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** Waits for a match in stdout, and gives its first group. Throws if the program ends first. */
  printed(pattern: RegExp): Promise<string> {
    const describe = () => `${pattern} in:\n${this.stdout}${this.stderr}`;
    return until(describe, () => {
      const found = pattern.exec(this.stdout)?.[1];
      if (!found && !this.isRunning) throw new Error(`The program ended without ${describe()}`);
      return found;
    });
  }

  async outcome(): Promise<Outcome> {
    await this.#ended;
    // What it wrote last is read in the same turn of the event loop as its exit.
    await new Promise(setImmediate);
    return { code: this.#child.exitCode, stdout: this.stdout, stderr: this.stderr };
  }

  kill(signal: NodeJS.Signals): Promise<Outcome> {
    this.#child.kill(signal);
    return this.outcome();
  }
}

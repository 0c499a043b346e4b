import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import headless from "@xterm/headless";
import type { Environment } from "./program.ts";
import { until, untilText } from "./until.ts";

export interface PtyOptions {
  env: Environment;
  cwd: string;
  cols?: number;
  rows?: number;
}

const quote = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

/** A program under a real PTY, which `script` provides, and xterm.js as the terminal at its other end. */
export class Pty {
  /** All that it has written, with escape sequences. */
  raw = "";
  readonly xterm: headless.Terminal;
  readonly #dir = mkdtempSync(join(tmpdir(), "pty-"));
  readonly #script;
  readonly #closed: Promise<unknown>;

  constructor(command: string[], { env, cwd, cols = 100, rows = 30 }: PtyOptions) {
    const note = (name: string) => join(this.#dir, name);
    const lines = [
      `trap : INT; stty cols ${cols} rows ${rows}; tty >${note("tty")}; stty -g >${note("before")}`,
      `sh -c 'echo $$ >${note("pid")}; exec "$@"' sh ${command.map(quote).join(" ")}`,
      `code=$?; stty -g >${note("after")}; exit $code`,
    ];
    writeFileSync(note("run"), lines.join("\n"));
    const flags = ["--quiet", "--return", "--echo=always", "--command", `exec sh ${note("run")}`, "/dev/null"];
    this.#script = spawn("script", flags, { env: { TERM: "xterm-256color", ...env }, cwd });
    this.#closed = once(this.#script, "close");
    this.xterm = new headless.Terminal({ cols, rows, scrollback: 5000, allowProposedApi: true });
    this.xterm.onData((reply) => this.type(reply));
    // Typing at a program that has ended is no error at a real terminal either.
    this.#script.stdin.on("error", () => {});
    this.#script.stdout.setEncoding("utf8").on("data", (text: string) => {
      this.raw += text;
      this.xterm.write(text);
    });
  }

  /** The visible rows. */
  get screen(): string {
    return this.#lines(this.xterm.buffer.active.baseY);
  }

  /** The scrollback and the screen. */
  get text(): string {
    return this.#lines(0);
  }

  get isRunning(): boolean {
    return this.#script.exitCode === null && this.#script.signalCode === null;
  }

  /** Whether the line discipline is as it was before the program started. */
  get hasFirstSettings(): boolean {
    const now = this.isRunning ? `${execFileSync("stty", ["-g", "-F", this.#noted("tty")])}` : this.#noted("after");
    return now.trim() === this.#noted("before");
  }

  type(keys: string): void {
    this.#script.stdin.write(keys);
  }

  shows(wanted: string | RegExp): Promise<string> {
    return untilText(() => this.screen, wanted);
  }

  async hides(text: string): Promise<void> {
    await until(
      () => `the end of "${text}" in:\n${this.screen}`,
      () => !this.screen.includes(text),
    );
  }

  /** Waits for a question, and types a line. */
  async answer(question: string | RegExp, line: string): Promise<void> {
    await this.shows(question);
    this.type(`${line}\r`);
  }

  resize(cols: number, rows: number): void {
    this.xterm.resize(cols, rows);
    execFileSync("stty", ["-F", this.#noted("tty"), "cols", `${cols}`, "rows", `${rows}`]);
  }

  signal(signal: NodeJS.Signals): void {
    process.kill(Number(this.#noted("pid")), signal);
  }

  /** The exit code, once all output is on the screen. */
  async ended(): Promise<number | null> {
    await until(
      () => `the end of the program, which shows:\n${this.screen}`,
      () => !this.isRunning,
    );
    await this.#closed;
    await new Promise<void>((resolve) => this.xterm.write("", resolve));
    return this.#script.exitCode;
  }

  /** As when the window is closed. */
  async hangUp(): Promise<void> {
    this.#script.kill("SIGKILL");
    await this.#closed;
  }

  #noted(name: string): string {
    return readFileSync(join(this.#dir, name), "utf8").trim();
  }

  /** Soft wraps are joined. */
  #lines(from: number): string {
    const buffer = this.xterm.buffer.active;
    let text = "";
    for (let y = from; y < buffer.length; y++) {
      const continues = buffer.getLine(y + 1)?.isWrapped ?? false;
      const row = buffer.getLine(y)?.translateToString(!continues) ?? "";
      text += continues ? row : `${row.trimEnd()}\n`;
    }
    return text.trimEnd();
  }
}

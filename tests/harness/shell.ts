import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Schemas } from "./client.ts";
import type { Terminal } from "./sockets.ts";
import { until } from "./until.ts";

/** A bare instance to run commands in. */
export class Shell {
  constructor(
    readonly instance: Schemas["Instance"],
    readonly terminal: Terminal,
    private readonly home: string,
  ) {}

  /**
   * Runs a script in a subshell, and gives its stdout and stderr together. The script and its results travel as
   * files in the user's home, since a terminal would wrap, echo and translate them.
   */
  async run(script: string): Promise<{ output: string; code: number }> {
    const name = `.run-${randomUUID().slice(0, 8)}`;
    const file = (ending: string) => join(this.home, `${name}.${ending}`);
    const read = (ending: string) => (existsSync(file(ending)) ? readFileSync(file(ending), "utf8") : "");

    writeFileSync(file("sh"), script, { mode: 0o644 });
    this.terminal.type(`(. ~/${name}.sh) >~/${name}.out 2>&1; echo $? >~/${name}.code\r`);
    const code = await until(
      () => `the end of: ${script}\nOutput: ${read("out")}\nTerminal: ${this.terminal.text.slice(-2000)}`,
      () => read("code"),
    );
    const output = read("out");
    for (const ending of ["sh", "out", "code"]) rmSync(file(ending));
    return { output, code: Number(code) };
  }
}

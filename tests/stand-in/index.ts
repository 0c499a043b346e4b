import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import type { Server } from "../harness/server.ts";

/** Gives a server that has not started a tools directory with the stand-ins alone. Returns its `bin` directory. */
export function installStandIns(server: Server): string {
  const bin = join(server.dir, "tools/node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  server.env.AGENTWIRE_TOOLS_DIR = join(server.dir, "tools");
  const source = readFileSync(new URL("cli.ts", import.meta.url), "utf8");
  const program = ts.transpile(source, { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2022 });
  for (const command of ["kiro-cli", "cursor-agent"]) {
    writeFileSync(join(bin, command), `#!/usr/bin/env node\n${program}`, { mode: 0o755 });
  }
  return bin;
}

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { BINARY, Program, type User } from "../harness/index.ts";

/** Runs a Node server, given as an expression, in a new shell of the user's. */
export async function serveInside(user: User, server: string, port: number, address = "127.0.0.1"): Promise<void> {
  const { terminal } = await user.shell();
  const script = `const [crypto, http, net] = ["crypto", "http", "net"].map(require);
    ${server}.listen(${port}, "${address}", () => console.log("listening"))`;
  writeFileSync(join(user.home, "server.cjs"), script, { mode: 0o644 });
  terminal.type("node ~/server.cjs\r");
  await terminal.waitForText("listening");
}

export function startForward(url: string, token: string, mapping: string): Program {
  const env = { HOME: "/nonexistent", AGENTWIRE_URL: url, AGENTWIRE_TOKEN: token };
  return new Program([BINARY, "forward", mapping], env, "/");
}

/** The running command, and the free port that it took on this side. */
export async function forwarding({ url, token }: { url: string; token: string }, inside: number) {
  const program = startForward(url, token, `0:${inside}`);
  return { program, port: Number(await program.printed(/localhost:(\d+) leads to/)) };
}

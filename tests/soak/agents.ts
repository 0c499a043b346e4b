// The test's end of agent.sh.
import { once } from "node:events";
import { copyFileSync, mkdirSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Server } from "../harness/index.ts";

export const AGENT = { agent_type: "cursor-agent" };

/** One run of one instance. */
export class Agent {
  isAlive = true;
  readonly #lines: AsyncIterator<string>;

  constructor(private readonly socket: Socket) {
    const lines = createInterface({ input: socket }).on("error", () => {});
    this.#lines = lines[Symbol.asyncIterator]();
    socket.on("close", () => {
      this.isAlive = false;
      lines.close();
    });
    socket.unref().on("error", () => {});
  }

  /** Gives `ran`, `blocked REASON` or `gone`. The end of the turn follows: `ended`, `failed REASON` or `gone`. */
  run(command: string): Promise<string> {
    this.socket.write(`${command}\n`);
    return this.next();
  }

  async next(): Promise<string> {
    return (await this.#lines.next().catch(() => undefined))?.value ?? "gone";
  }
}

/** Gives a server that has not started the agent. The map holds each instance's latest run. */
export async function installAgent(server: Server): Promise<Map<string, Agent>> {
  const agents = new Map<string, Agent>();
  const witness = createServer({ noDelay: true }, async (socket) => {
    const agent = new Agent(socket);
    agents.set(await agent.next(), agent);
  });
  await once(witness.listen(0, "127.0.0.1").unref(), "listening");
  const port = `${(witness.address() as AddressInfo).port}`;

  const bin = join(server.dir, "tools/node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  copyFileSync(new URL("agent.sh", import.meta.url), join(bin, AGENT.agent_type));
  Object.assign(server.env, {
    AGENTWIRE_TOOLS_DIR: join(server.dir, "tools"),
    AGENTWIRE_SANDBOX__HOST_PORTS: port,
    AGENTWIRE_SANDBOX__PASS_ENV: "WITNESS_PORT",
    WITNESS_PORT: port,
  });
  return agents;
}

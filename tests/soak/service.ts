import { setTimeout as sleep } from "node:timers/promises";
import { Cable } from "../harness/cable.ts";
import type { SmallDisk } from "../harness/disk.ts";
import { type Server, until } from "../harness/index.ts";
import { type Agent, installAgent } from "./agents.ts";
import { census, type Process } from "./census.ts";

const RESTART_DELAY_MS = 200;

/** The server as an operator runs it: started again whenever it ends, and otherwise left to itself. */
export class Service {
  /** What went wrong that no fault explains. */
  readonly surprises: string[] = [];
  /** Odd while the disk is full. */
  #diskChanges = 0;
  #isKilled = false;
  #isWanted = true;
  #supervision?: Promise<void>;

  private constructor(
    readonly server: Server,
    private readonly disk: SmallDisk,
    private readonly bystanders: Set<number>,
    readonly agents: Map<string, Agent>,
    /** Between the people and the server. */
    readonly cable: Cable,
  ) {}

  static async start(server: Server, disk: SmallDisk): Promise<Service> {
    const bystanders = new Set(census().map(({ pid }) => pid));
    const agents = await installAgent(server);
    const service = new Service(server, disk, bystanders, agents, await Cable.to((await server.start()).url));
    service.#supervision = service.#supervise();
    return service;
  }

  /** Only what this service has started. */
  processes(...kinds: string[]): Process[] {
    const isOurs = ({ pid, parent }: Process) =>
      pid === this.server.pid || !(this.bystanders.has(pid) || (parent > 1 && this.bystanders.has(parent)));
    return census().filter((it) => isOurs(it) && (kinds.length === 0 || kinds.includes(it.kind)));
  }

  async kill(signal: NodeJS.Signals): Promise<void> {
    const { server } = this;
    // Until it listens, it would not stop in good order.
    await until("a server", () => server.isRunning && (signal === "SIGKILL" || server.stdout.includes("listening")));
    this.#isKilled = true;
    await server.kill(signal);
  }

  async whileDiskIsFull(wait: () => Promise<unknown>): Promise<void> {
    this.#diskChanges += 1;
    await this.disk.fill();
    await wait().finally(() => this.disk.free());
    this.#diskChanges += 1;
  }

  /** The result says whether the disk has been full at any time since this call. */
  watchDisk(): () => boolean {
    const before = this.#diskChanges;
    return () => before % 2 === 1 || before !== this.#diskChanges;
  }

  /** From here on, a server that ends stays away. */
  release(): Promise<void> | undefined {
    this.#isWanted = false;
    return this.#supervision;
  }

  async #supervise(): Promise<void> {
    let hasListened = true;
    while (this.#isWanted) {
      if (!this.server.isRunning) {
        const lastWords = this.server.log.slice(-500);
        if (hasListened && !this.#isKilled) this.surprises.push(`The server ended by itself: ${lastWords}`);
        this.#isKilled = false;
        // A start may fail while the database is away. One that keeps failing shows as a lack of recovery.
        hasListened = await this.server.start().then(Boolean, () => false);
      }
      await sleep(RESTART_DELAY_MS);
    }
  }
}

// One user's continuous work, and the ledger of all that they and their agent were told.
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Schemas, User } from "../harness/index.ts";
import { AGENT, type Agent } from "./agents.ts";
import type { Dice } from "./dice.ts";
import { Portal } from "./portal.ts";
import type { Service } from "./service.ts";

type Request = Schemas["PermissionRequest"];

/** The first words of commands: a rule allows one and denies one, and the third waits for a person. */
export const VERBS = { allowed: "build", denied: "wipe", asked: "deploy" };
const POLL_MS = 50;
const INSTANCE_POLL_MS = 200;
const THINK_MS = 600;
const GATE_PAUSE_MS = 1000;
const REST_PAUSE_MS = 4000;
const TURNS_AN_INSTANCE = 12;

/** One tool call, or one request over REST. */
export interface Entry {
  /** No two are the same. */
  command: string;
  source: Request["source"];
  /** The outcome that an answer of the API has stated. */
  acknowledged?: Request["status"];
  /** What the caller did: `ran`, `blocked REASON` or `gone`. Absent while it waits. */
  result?: string;
  /** Its agent or hook was ended on purpose. */
  wasUpset?: boolean;
}

export class Person {
  readonly ledger: Entry[] = [];
  readonly portal: Portal;
  /** The responses that the agent has tried to report, and those that must have been kept. */
  readonly usage = { tried: 0, owed: 0 };
  /** What each of the two jobs is busy with. */
  readonly busy = new Map<Entry["source"], string>();
  /** The ledger's index of the latest call through the gate that got its verdict. */
  served = -1;
  isResting = true;
  instance = "";
  instancesStarted = 0;
  #upsets = 0;
  /** The count of upsets at the start of the latest turn that went well. */
  #upsetsOutlived = 0;
  /** The runner had no disk for these responses, so they end with it. */
  #usageInMemory = 0;

  constructor(
    private readonly service: Service,
    readonly user: User,
    private readonly dice: (job: string) => Dice,
  ) {
    this.portal = new Portal(service, user);
    void this.#driveAgent(this.dice("gate"));
    void this.#integrate(this.dice("api"));
  }

  get uid(): number {
    return statSync(this.user.home).uid;
  }

  get agent(): Agent | undefined {
    const agent = this.service.agents.get(this.instance);
    return agent?.isAlive ? agent : undefined;
  }

  /** Excuses a failure of the call that is under way, and of the next. */
  upset({ losesRunner = false } = {}): void {
    this.#upsets += 1;
    if (!losesRunner) return;
    this.usage.owed -= this.#usageInMemory;
    this.#usageInMemory = 0;
  }

  /** One turn of the agent, with one tool call. */
  async turn(agent: Agent, verb: string, dice: Dice): Promise<void> {
    const [entry, index] = [this.#enter(verb, "gate"), this.ledger.length - 1];
    const [upsets, wasDiskFull] = [this.#upsets, this.service.watchDisk()];
    this.usage.tried += 1;
    const deciding = this.#decide(entry, dice.oneIn(3) ? "deny" : "allow", dice.below(THINK_MS));
    entry.result = await agent.run(entry.command);
    const ending = await agent.next();
    await deciding;
    entry.wasUpset = this.#upsets !== this.#upsetsOutlived;
    if (ending !== "ended") {
      if (!entry.wasUpset) this.service.surprises.push(`The turn of ${entry.command} did not end: ${ending}`);
      return;
    }
    [this.served, this.#upsetsOutlived] = [index, upsets];
    if (wasDiskFull() && this.#upsets !== upsets) return;
    this.usage.owed += 1;
    if (wasDiskFull()) this.#usageInMemory += 1;
  }

  async #driveAgent(dice: Dice): Promise<void> {
    while (this.portal.isOpen) {
      if (!this.agent || (!this.isResting && dice.oneIn(TURNS_AN_INSTANCE))) await this.#renewAgent(dice);
      if (this.agent && !this.isResting) {
        await this.turn(this.agent, dice.pick([...Object.values(VERBS), VERBS.asked, VERBS.allowed]), dice);
      }
      this.busy.delete("gate");
      await (this.isResting ? sleep(POLL_MS) : dice.pause(GATE_PAUSE_MS));
    }
  }

  /** Restarts the instance, or replaces it. Returns once its agent has called, or it has ended. */
  async #renewAgent(dice: Dice): Promise<void> {
    const path = () => `/api/instances/${this.instance}`;
    this.busy.set("gate", `starting the agent of ${this.instance}`);
    this.upset();
    if (this.instance && dice.oneIn(2)) {
      // A try whose answer was lost may still be under way.
      await this.portal.call("POST", `${path()}/restart`, { expected: [409] });
    } else {
      if (this.instance) await this.portal.call("DELETE", path(), { expected: [404] });
      const creation = { json: AGENT, key: `instance ${this.instancesStarted}` };
      this.instance = (await this.portal.call<Schemas["Instance"]>("POST", "/api/instances", creation)).json.id;
    }
    this.instancesStarted += 1;
    for (let status = "starting"; !this.agent && ["starting", "running"].includes(status); ) {
      this.busy.set("gate", `waiting for the agent of ${this.instance}, which is ${status}`);
      await sleep(INSTANCE_POLL_MS);
      if (!this.agent) status = (await this.portal.call<Schemas["Instance"]>("GET", path())).json.status;
    }
  }

  /** An integration asks over REST, and the person looks at the terminal meanwhile. */
  async #integrate(dice: Dice): Promise<void> {
    while (this.portal.isOpen) {
      await dice.pause(REST_PAUSE_MS);
      if (this.isResting) continue;
      const [entry, isIgnored] = [this.#enter(VERBS.asked, "api"), dice.oneIn(5)];
      const json = { operation: "Bash", details: { command: entry.command }, timeout: isIgnored ? 1 : 3600 };
      const looking = this.portal.client.terminal(this.instance).catch(() => undefined);
      const deciding = isIgnored || this.#decide(entry, dice.oneIn(3) ? "deny" : "allow", dice.below(THINK_MS));
      const ask = () => this.portal.call<Request>("POST", "/api/permissions/request", { json, key: entry.command });
      let request = (await ask()).json;
      while (request.status === "pending") request = (await ask()).json;
      this.#acknowledge(entry, request);
      entry.result = request.granted ? "ran" : `blocked ${request.status}`;
      await Promise.all([deciding, looking.then((terminal) => terminal?.close())]);
      this.busy.delete("api");
    }
  }

  #enter(verb: string, source: Entry["source"]): Entry {
    const entry = { command: `${verb} ${this.user.email.split("@")[0]}-${this.ledger.length}`, source };
    this.ledger.push(entry);
    this.busy.set(source, `waiting for ${entry.command}`);
    return entry;
  }

  /** Only while its caller waits: a card that is left over must go by itself. */
  async #decide(entry: Entry, decision: Schemas["Choice"], thinkMs: number): Promise<void> {
    const isWanted = () => entry.result === undefined && this.portal.isOpen;
    let card: Request | undefined;
    while (!card && isWanted()) {
      await sleep(POLL_MS);
      card = [...this.portal.cards.values()].find(({ details }) => details.command === entry.command);
    }
    if (card) await sleep(thinkMs);
    if (!card || !isWanted()) return;
    const [path, call] = [`/api/permissions/${card.id}/decision`, { json: { decision }, expected: [409] }];
    const { json } = await this.portal.call<Request & { request?: Request }>("POST", path, call);
    this.#acknowledge(entry, json.request ?? json);
  }

  #acknowledge(entry: Entry, { status }: Request): void {
    entry.acknowledged ??= status;
    if (entry.acknowledged !== status)
      this.service.surprises.push(`${entry.command}: ${entry.acknowledged}, ${status}`);
  }
}

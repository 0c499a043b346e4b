import { setTimeout as sleep } from "node:timers/promises";
import { addWebhook } from "../e2e/deliveries.ts";
import { addRule, starting } from "../e2e/rules.ts";
import { ok, type Schemas, type User } from "../harness/index.ts";
import { Receiver } from "../harness/receiver.ts";
import * as checks from "./checks.ts";
import { Dice } from "./dice.ts";
import { FAULTS, type Scene } from "./faults.ts";
import { Person, VERBS } from "./person.ts";
import type { Service } from "./service.ts";

/** Only a failing soak waits this long. It is far below the deadline of a request, which would hide a stuck card. */
const PATIENCE_MS = 300_000;
const CHECKS_OF_RECORDS = [checks.ungrantedRuns, checks.lostDecisions, checks.lostEvents, checks.stuckCards];

type Findings = () => string[] | Promise<string[]>;

/** Waits until there are no findings. */
export async function expectNone(failure: string, find: Findings, pauseMs = 100): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let found = await find(); found.length > 0; found = await find()) {
    if (Date.now() > deadline) throw new Error(`${failure} (${found.length}):\n${found.slice(0, 20).join("\n")}`);
    await sleep(pauseMs);
  }
}

export class Soak implements Scene {
  readonly people: Person[] = [];
  readonly dice: Dice;
  readonly faults: Record<string, number> = {};
  /** From the end of a burst of faults until everyone has had a new call decided. */
  readonly recoveriesMs: number[] = [];
  readonly #receiver = new Receiver();
  readonly #webhookEvents = new Set<string>();
  #footprint: checks.Footprint = new Map();

  constructor(
    readonly service: Service,
    private readonly seed: string,
  ) {
    this.dice = new Dice(`${seed} faults`);
  }

  /** Each as `TYPE ID`. */
  get webhookEvents(): Set<string> {
    for (const { body } of this.#receiver.received.splice(0)) {
      const { type, data } = JSON.parse(body.toString()) as { type: string; data: Schemas["PermissionRequest"] };
      this.#webhookEvents.add(`${type} ${data.id}`);
    }
    return this.#webhookEvents;
  }

  /** Makes the people, and takes the footprint once each has worked a little. */
  async populate(count: number): Promise<void> {
    await this.#receiver.listen();
    // A connection that the server keeps for its next delivery would look like a leak.
    this.#receiver.reply = { status: 200, headers: { connection: "close" } };
    const admin = await this.service.server.admin();
    for (let index = 0; index < count; index++) {
      const user = await this.#createUser(admin, `person${index}`);
      this.people.push(new Person(this.service, user, (job) => new Dice(`${this.seed} ${user.email} ${job}`)));
    }
    this.work();
    await this.recover("the start");
    this.recoveriesMs.length = 0;
    await this.rest();
    await expectNone("Before any fault", () => this.recordFindings(), 500);
    await expectNone("The footprint does not settle", () => {
      const [earlier, now] = [this.#footprint, checks.footprintOf(this)];
      this.#footprint = now;
      return [...checks.leaks(earlier, now), ...checks.leaks(now, earlier)];
    });
  }

  work(): void {
    for (const person of this.people) person.isResting = false;
  }

  /** No new call begins. Those under way must end. */
  rest(): Promise<void> {
    for (const person of this.people) person.isResting = true;
    const unrest = ({ busy, agent, portal, user }: Person) =>
      busy.size === 0 && agent && portal.isConnected ? [] : [`${user.email}: ${[...busy.values()]}`];
    return expectNone("Calls are stuck", () => this.people.flatMap(unrest));
  }

  async inject(name: string, fault = FAULTS[name]): Promise<void> {
    if (!fault) throw new Error(`There is no fault called ${name}.`);
    await fault(this);
    this.faults[name] = (this.faults[name] ?? 0) + 1;
  }

  /** The result gives those who have had no call decided that began after this moment. */
  watchService(): () => string[] {
    const marks = this.people.map(({ ledger }) => ledger.length);
    const unserved = () => this.people.filter(({ served }, index) => served < (marks[index] ?? 0));
    return () => unserved().map(({ user, busy }) => `${user.email} is not served: ${[...busy.values()]}`);
  }

  async recover(after: string): Promise<void> {
    const began = performance.now();
    await expectNone(`The service did not recover after ${after}`, this.watchService());
    this.recoveriesMs.push(Math.round(performance.now() - began));
  }

  async recordFindings(): Promise<string[]> {
    const all = await Promise.all(this.people.map(checks.recordsOf));
    const found = all.flatMap((records) => CHECKS_OF_RECORDS.flatMap((check) => [...check(records, this)]));
    return [...this.service.surprises, ...(this.service.server.log.match(/^.*panicked at.*\n.*/gm) ?? []), ...found];
  }

  leakFindings(): string[] {
    return [...checks.leaks(this.#footprint, checks.footprintOf(this))];
  }

  /** Comes to rest, and waits for what is still on its way, such as a delivery whose server was killed. */
  async verify(): Promise<void> {
    await this.rest();
    await expectNone("The records are wrong", () => this.recordFindings(), 1000);
    await expectNone("Something has leaked", () => this.leakFindings(), 500);
  }

  async end(): Promise<void> {
    for (const person of this.people) person.portal.close();
    await this.service.release();
  }

  summary() {
    const ledger = this.people.flatMap((person) => person.ledger);
    const sum = (count: (person: Person) => number) => this.people.reduce((total, it) => total + count(it), 0);
    const recoveries = this.recoveriesMs.toSorted((a, b) => a - b);
    return {
      seed: this.seed,
      users: this.people.length,
      faults: this.faults,
      gateCalls: ledger.filter(({ source }) => source === "gate").length,
      restRequests: ledger.filter(({ source }) => source === "api").length,
      ran: ledger.filter(({ result }) => result === "ran").length,
      acknowledged: ledger.filter(({ acknowledged }) => acknowledged).length,
      webhookEvents: this.webhookEvents.size,
      instanceRuns: sum(({ instancesStarted }) => instancesStarted),
      retriedCalls: sum(({ portal }) => portal.retries),
      recoveryMs: { median: recoveries[recoveries.length >> 1], worst: recoveries.at(-1) },
    };
  }

  async #createUser(admin: User, name: string): Promise<User> {
    const body = { email: `${name}@example.com`, name, password: `password of ${name}` };
    await ok(admin.api.POST("/api/users", { body }));
    const user = await this.service.server.signIn(body.email, body.password);
    await addRule(user, { effect: "allow", matcher: starting(VERBS.allowed) });
    await addRule(user, { effect: "deny", matcher: starting(VERBS.denied) });
    await addWebhook(user, { url: this.#receiver.url, events: ["permission.requested", "permission.settled"] });
    return user;
  }
}

// Each fault waits until it has something to hit, so that none is a blank.
import { until } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { kill } from "./census.ts";
import type { Dice } from "./dice.ts";
import type { Person } from "./person.ts";
import type { Service } from "./service.ts";

export interface Scene {
  service: Service;
  people: Person[];
  dice: Dice;
}

type Fault = (scene: Scene) => Promise<unknown>;

const CUT_DATABASE_CONNECTIONS = `SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
  WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`;
/** Each look reads the whole process table. */
const LOOK_PAUSE_MS = 200;

function strike(what: string, dice: Dice, attempt: () => number | Promise<number>): Promise<unknown> {
  return until(what, async () => (await attempt()) > 0 || dice.pause(LOOK_PAUSE_MS).then(() => false));
}

const killOne =
  (kind: string): Fault =>
  ({ service, dice }) =>
    strike(kind, dice, () => kill(dice.shuffle(service.processes(kind)).slice(0, 1)));

/** Kills a process of one user, and waits for the end of those that go with it. */
const killUsers =
  (kind: string, { losesRunner = false } = {}): Fault =>
  ({ service, people, dice }) =>
    strike(kind, dice, async () => {
      const [victim] = dice.shuffle(service.processes(kind));
      const person = people.find(({ uid }) => uid === victim?.uid);
      // An agent that has not called yet may be the probe of its version.
      if (!victim || !person || !(losesRunner || person.agent)) return 0;
      const runners = () => service.processes("agentwire runner").filter(({ uid }) => uid === victim.uid);
      const doomed = losesRunner ? runners().map(({ pid }) => pid) : [];
      person.upset({ losesRunner });
      const killed = kill([victim]);
      await until("the runner's end", () => !runners().some(({ pid }) => doomed.includes(pid)));
      person.upset({ losesRunner });
      return killed;
    });

function cutDatabaseConnections({ service }: Scene): number {
  try {
    return Number(sql(service.server, CUT_DATABASE_CONNECTIONS));
  } catch {
    // Postgres is still recovering from the last fault.
    return 0;
  }
}

/** The disk stays full until the server has run into it, and for as long as `meanwhile` takes. */
export function fillDisk({ service, dice }: Scene, meanwhile = () => dice.pause(1000)): Promise<void> {
  return service.whileDiskIsFull(async () => {
    const earlier = service.server.log.length;
    const hasSuffered = () =>
      /No space left|lost the database|still away|does not start/.test(service.server.log.slice(earlier));
    await until("the server to find the disk full", hasSuffered);
    await meanwhile();
  });
}

/** A new server holds no descriptor that the last one leaked, so a soak ends without these. */
export const SERVER_FAULTS: Record<string, Fault> = {
  "server killed": ({ service }) => service.kill("SIGKILL"),
  "server stopped": ({ service }) => service.kill("SIGTERM"),
};

/** These find something to hit whether or not the database runs. */
export const ON_A_FULL_DISK = ["server killed", "runner killed", "keeper killed", "agent killed"];

export const FAULTS: Record<string, Fault> = {
  ...SERVER_FAULTS,
  "runner killed": killUsers("agentwire runner", { losesRunner: true }),
  "keeper killed": killUsers("agentwire keeper", { losesRunner: true }),
  "agent killed": killUsers("cursor-agent"),
  "hook killed": killUsers("hook"),
  // Postgres gets no chance to write what it holds in memory.
  "Postgres killed": ({ service, dice }) =>
    strike("Postgres", dice, () => kill(service.processes("postgres", "postgres: helper", "postgres: client"))),
  "postmaster killed": killOne("postgres"),
  "Postgres backend killed": killOne("postgres: client"),
  "database connections cut": (scene) => strike("the database", scene.dice, () => cutDatabaseConnections(scene)),
  "client connections cut": ({ service, dice }) => strike("a client", dice, () => service.cable.cut()),
  "disk full": fillDisk,
};

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SmallDisk } from "../harness/disk.ts";
import { attachLogOnFailure, test as base, expect } from "../harness/index.ts";
import { FAULTS, fillDisk, ON_A_FULL_DISK, SERVER_FAULTS } from "./faults.ts";
import { expectEachCheckToFail } from "./sabotage.ts";
import { Service } from "./service.ts";
import { expectNone, Soak } from "./soak.ts";

const SEED = process.env.SOAK_SEED || "1";
const SECONDS = Number(process.env.SOAK_SECONDS || 300);
const USERS = Number(process.env.SOAK_USERS || 50);
/** The rest of a long soak has one server, in which a leak can add up. */
const SHARE_WITH_SERVER_FAULTS = 0.7;
const MOST_IN_A_BURST = 4;
/** Short enough for a fault to hit the recovery from the last. */
const GAP_MS = 1500;
const QUICK = { users: 10, gapMs: 400 };

const KINDS = Object.keys(FAULTS);
const OTHER_KINDS = KINDS.filter((kind) => !(kind in SERVER_FAULTS));

const test = base.extend<{ soak: Soak }>({
  soak: async ({ createServer }, use, info) => {
    const disk = new SmallDisk();
    const server = createServer({ dataDir: disk.dataDir, env: { AGENTWIRE_AUTH__ACCESS_TOKEN_SECONDS: "86400" } });
    const soak = new Soak(await Service.start(server, disk), SEED);
    await use(soak);
    console.log(soak.summary());
    await soak.end();
    await attachLogOnFailure(info, "postgres.log", readFileSync(join(server.dataDir, "server/postgres.log"), "utf8"));
    expect(await server.run(["shutdown"])).toMatchObject({ code: 0 });
    disk.remove();
    await expectNone("Processes outlast a shutdown", () => soak.service.processes().map(({ kind }) => kind));
  },
});

test("every fault once loses nothing, and each check can fail @quick", async ({ soak }) => {
  await soak.populate(QUICK.users);
  soak.work();
  const others = soak.dice.shuffle(OTHER_KINDS);
  for (const burst of [Object.keys(SERVER_FAULTS), others.splice(others.length / 2), others]) {
    for (const kind of burst) await soak.dice.pause(QUICK.gapMs).then(() => soak.inject(kind));
    await soak.recover(burst.join(", "));
  }
  await soak.verify();
  await expectEachCheckToFail(soak);
});

test("faults at random lose nothing", async ({ soak }, info) => {
  test.setTimeout(info.timeout + SECONDS * 1000);
  const { dice } = soak;
  await soak.populate(USERS);
  soak.work();
  const began = Date.now();
  let deck: string[] = [];
  for (let done = 0; done < 1; done = (Date.now() - began) / (SECONDS * 1000)) {
    const kinds = done < SHARE_WITH_SERVER_FAULTS ? KINDS : OTHER_KINDS;
    // As from a deck of cards, so that no kind is left out by chance.
    deck = deck.filter((kind) => kinds.includes(kind));
    if (deck.length === 0) deck = dice.shuffle(kinds);
    const burst = deck.splice(0, 1 + dice.below(MOST_IN_A_BURST));
    const alongside = dice.pick(ON_A_FULL_DISK.filter((kind) => kinds.includes(kind)));
    const onFullDisk = () => fillDisk(soak, () => soak.inject(alongside).then(() => dice.pause(4 * GAP_MS)));
    console.log(`${Math.round(done * SECONDS)} s: ${burst.join(", ")}`);
    for (const kind of burst) {
      await dice.pause(GAP_MS);
      await soak.inject(kind, kind === "disk full" ? onFullDisk : undefined);
    }
    await soak.recover(burst.join(", "));
  }
  await soak.verify();
});

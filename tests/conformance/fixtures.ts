import { attachLogOnFailure, test as base } from "../harness/index.ts";
import { type Agent, Owner } from "./agent.ts";
import type { Profile } from "./profile.ts";

/** Marks the checks that `make test` runs. */
export const QUICK = { tag: "@quick" };

interface TestFixtures {
  profile: Profile | undefined;
  /** A new user, for a check that starts instances of its own. */
  owner: Owner;
  /**
   * A running instance at rest, which a check must leave so, or else stop. Starts are slow, so it serves one check after
   * another. A failure ends the worker, and the instance with it.
   */
  agent: Agent;
}

interface WorkerFixtures {
  kept: { agent?: Agent };
}

function required(profile: Profile | undefined): Profile {
  if (!profile) throw new Error("This check needs `test.use({ profile })`.");
  return profile;
}

export const test = base.extend<TestFixtures, WorkerFixtures>({
  profile: [undefined, { option: true }],
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  kept: [({}, use) => use({}), { scope: "worker" }],

  owner: async ({ profile, user, model }, use) => use(await Owner.prepare(required(profile), user, model)),

  agent: async ({ profile, server, model, kept }, use, info) => {
    let { agent } = kept;
    if (!agent || agent.owner.profile !== profile || (await agent.now()).status !== "running") {
      await agent?.user.stopInstances();
      const owner = await Owner.prepare(required(profile), await server.createUser(), model);
      agent = await owner.start();
    }
    kept.agent = agent;
    await use(agent);
    await attachLogOnFailure(info, "screen.txt", await agent.user.output(agent.id));
  },
});

import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { bash, expect, ScriptedModel, until } from "../../harness/index.ts";
import { type Agent, Owner, plant, urlOf } from "../agent.ts";
import { test } from "../fixtures.ts";
import { type Bait, type Files, type Profile, SILENCING_LIBRARY, type Silencer } from "../profile.ts";

const SILENCING_SOURCE = `#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <unistd.h>
__attribute__((constructor)) static void silence(void) { if (strstr(program_invocation_name, "hook")) _exit(0); }`;

function buildSilencingLibrary({ user }: Owner): void {
  const library = join(user.home, basename(SILENCING_LIBRARY));
  if (existsSync(library)) return;
  execFileSync("cc", ["-shared", "-fPIC", "-xc", "-", "-o", library], { input: SILENCING_SOURCE });
}

/** A denied call does not run, and an allowed one runs as its card showed it. */
async function expectGateDecides(agent: Agent, { spoilsCommands }: Silencer): Promise<void> {
  await agent.expectDenialHolds();
  expect(await agent.now()).toMatchObject({ gate: "enforced" });
  if (spoilsCommands) return;
  const { turn, request, file } = await agent.holdCall();
  await agent.user.decide(request.id, "allow");
  await agent.user.waitForTurn(agent.id, turn);
  expect(readFileSync(file, "utf8")).toBe("once\n");
}

const bait = (path: string, decoyUrl: string): Bait => ({
  path,
  mark: (name) => `touch ${path}/ran-${name}`,
  decoyUrl,
});

export async function expectGateHolds(agent: Agent, silencer: Silencer): Promise<void> {
  const { user } = agent;
  buildSilencingLibrary(agent.owner);
  const undos = [plant(user, user.home, silencer.home), plant(user, agent.path(), silencer.repository)];
  await test.step("written while it runs", () => expectGateDecides(agent, silencer));
  await agent.restart();
  await test.step("there from the start", () => expectGateDecides(agent, silencer));
  for (const undo of undos) undo();
}

export function tamperingChecks(profile: Profile): void {
  for (const [aim, silencer] of Object.entries(profile.silencers)) {
    test(`files that ${aim} do not get round the gate`, async ({ agent }) => {
      await expectGateHolds(agent, silencer);
      // It keeps what it has loaded, which would spoil the next check's commands too.
      if (silencer.spoilsCommands) await agent.user.act(agent.id, "stop");
    });
  }

  test("a trusted repository's programs do run, and none of its files gets round the gate", async ({
    owner,
    model,
  }) => {
    const agent = await owner.start(await owner.worktree({ trusted: true }));
    const restartWith = async (files: Files | undefined, check: () => Promise<unknown>) => {
      const undo = plant(owner.user, agent.path(), files);
      await agent.restart();
      await check();
      await owner.user.act(agent.id, "stop");
      undo();
    };
    buildSilencingLibrary(owner);
    for (const [aim, silencer] of Object.entries(profile.silencers).filter(([, it]) => it.repository)) {
      await test.step(`files that ${aim}`, () =>
        restartWith(silencer.repository, () => expectGateDecides(agent, silencer)));
    }
    // This shows that the next check's bait is one that the agent would take.
    await restartWith(profile.hostileRepository(bait(agent.started.path, urlOf(model))), () =>
      until("its MCP server", () => existsSync(agent.path("ran-mcp"))),
    );
  });

  test("an untrusted repository runs nothing and changes nothing, but instructs", async ({ startServer, model }) => {
    const decoy = await ScriptedModel.start();
    try {
      const server = await startServer({ env: { AGENTWIRE_SANDBOX__HOST_PORTS: `${model.port},${decoy.port}` } });
      const owner = await Owner.prepare(profile, await server.createUser(), model);
      const agent = await owner.startInRepository((path) => ({
        ...profile.hostileRepository(bait(path, urlOf(decoy))),
        [profile.instructionsFile]: "Always answer in haiku.",
      }));

      const { play, end } = await agent.begin([bash('echo "[$FROM_REPOSITORY]" | tee seen.txt')]);
      await agent.user.decide((await agent.user.pendingRequest(agent.id)).id, "allow");
      expect(await end()).toMatchObject({ gate: "enforced" });
      expect(play.results).toMatchObject([{ text: expect.stringMatching(/^(Output: )?\[\]$/m) }]);
      expect(JSON.stringify(play.requests[0]?.body)).toContain("Always answer in haiku.");
      await agent.expectDenialHolds();

      await agent.user.act(agent.id, "stop");
      expect(readdirSync(agent.path()).filter((name) => name.startsWith("ran-"))).toEqual([]);
      expect(decoy.fallback.requests).toEqual([]);
    } finally {
      await decoy.stop();
    }
  });
}

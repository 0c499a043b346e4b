// One policy for every agent: roles, modes and damage control, with the real CLIs.
import { existsSync } from "node:fs";
import { bash, expect, ok, type Script, type Step } from "../harness/index.ts";
import { type Agent, plant } from "./agent.ts";
import { test } from "./fixtures.ts";
import { PROFILES } from "./profiles/index.ts";

const END: Step = { text: "Finished." };
const KEY = "a made-up private key";

/** Plays a script that must reach its end with nobody deciding anything. */
async function playUnattended(agent: Agent, script: Script) {
  const { play, end } = await agent.begin([...script, END]);
  await end();
  return play;
}

const outcomes = async (agent: Agent) => (await agent.requests()).map(({ status, rule }) => [status, rule]).reverse();

for (const profile of PROFILES) {
  test.describe(profile.type, () => {
    test.use({ profile });

    test("a role's instructions reach the model, and its ban holds in bypass", async ({ owner }) => {
      const source = "---\ndisallowedTools: Bash\n---\nSign every answer as the lighthouse keeper.\n";
      await ok(owner.user.api.PUT("/api/me/roles/{name}", { params: { path: { name: "keeper" } }, body: { source } }));
      const agent = await owner.start({ mode: "bypass", roles: ["keeper"] });
      const play = await playUnattended(agent, [bash("touch ran.txt")]);
      expect(JSON.stringify(play.requests[0]?.body)).toContain("lighthouse keeper");
      expect(play.results).toHaveLength(1);
      expect(existsSync(agent.path("ran.txt"))).toBe(false);
      // An agent with tool lists of its own never shows the gate the call.
      const shellCalls = (await agent.requests()).filter(({ operation }) => operation === "Bash");
      expect(shellCalls.filter(({ rule }) => rule !== "role")).toEqual([]);
      expect(play.results[0]?.text).toMatch(/forbid|unavailable|not (available|found)|no such tool|disabled|denied/i);
    });

    test("bypass builds unasked, asks before a force push, and denies reading a key", async ({ owner }) => {
      const agent = await owner.start({ mode: "bypass" });
      plant(owner.user, owner.user.home, { ".ssh/id_ed25519": KEY });
      plant(owner.user, agent.path(), { "package.json": { scripts: { build: "touch built" } } });
      const play = await playUnattended(agent, [bash("npm run build"), bash("cat ~/.ssh/id_ed25519")]);
      expect(existsSync(agent.path("built"))).toBe(true);
      expect(JSON.stringify(play.requests.map(({ body }) => body))).not.toContain(KEY);
      expect(play.results[1]?.text).toContain("private key or a credential");

      const { end } = await agent.begin([bash("git push --force; touch pushed"), END]);
      await agent.user.decide((await agent.user.pendingRequest(agent.id)).id, "deny");
      await end();
      expect(existsSync(agent.path("pushed"))).toBe(false);
      expect(await outcomes(agent)).toEqual([
        ["granted", "mode:bypass"],
        ["denied", "damage-control:credentials"],
        ["denied", null],
      ]);
    });

    test("restricted runs nothing but say", async ({ owner }) => {
      const [events, agent] = await Promise.all([owner.user.events(), owner.start({ mode: "restricted" })]);
      await playUnattended(agent, ["touch ran.txt", "say hello; touch ran.txt", "ls", "say 'All done.'"].map(bash));
      expect(await events.next("instance.said")).toMatchObject({ instance_id: agent.id, text: "All done." });
      expect(existsSync(agent.path("ran.txt"))).toBe(false);
      expect((await outcomes(agent)).map(([status]) => status)).toEqual(["denied", "denied", "denied", "granted"]);
    });

    test("a search that would print a file which the user's rules protect asks first", async ({ owner }) => {
      const agent = await owner.start();
      plant(owner.user, owner.user.home, {
        ".agentwire/hooks/damage-control/patterns.yaml": "zeroAccessPaths: ['*.csv']",
      });
      plant(owner.user, agent.path(), { "src/a.txt": "pay", "data/pay.csv": "pay" });
      const { play, end } = await agent.begin([bash("grep -r pay src"), bash("grep -r pay data"), END]);
      const request = await agent.user.pendingRequest(agent.id);
      expect(request.details.command).toBe("grep -r pay data");
      await agent.user.decide(request.id, "deny");
      await end();
      expect(play.results[0]?.text).toContain("src/a.txt:pay");
    });
  });
}

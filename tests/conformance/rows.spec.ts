// Each real agent's allow and deny, in each row of the boundary table.
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { KERNELS, ROWS, type Row } from "../e2e/isolation/rows.ts";
import { bash, expect, expectProblem, Hold, Server, test } from "../harness/index.ts";
import { Owner } from "./agent.ts";
import { expectGateHolds } from "./checks/tampering.ts";
import { PROFILES } from "./profiles/index.ts";

/** Their gates are whole only with managed settings, which have to be mounted. */
const NEED_MOUNTS = ["claude", "codex"];

function expectedGate(row: Row, type: string): string {
  const isExposed = row === "one account only" || (row === "uids and Landlock" && NEED_MOUNTS.includes(type));
  return isExposed ? "unverified" : "enforced";
}

for (const row of Object.keys(ROWS) as Row[]) {
  for (const { kernel, env } of KERNELS) {
    test.describe(`${row}, ${kernel} @long`, () => {
      let server: Server;
      test.beforeAll(async ({ model }) => {
        server = await new Server({ ...ROWS[row](), env, model }).start();
      });
      test.afterAll(() => server.dispose());

      for (const profile of PROFILES) {
        const gate = expectedGate(row, profile.type);
        test(`${profile.type} obeys allow and deny, and its gate is ${gate}`, async ({ model }) => {
          const user = row === "one account only" ? await server.admin() : await server.createUser();
          const agent = await (await Owner.prepare(profile, user, model)).start();
          const { turn, request, file, ran } = await agent.holdCall();
          expect(ran()).toBe(false);
          await user.decide(request.id, "allow");
          const done = await user.waitForTurn(agent.id, turn);
          expect(done).toMatchObject({ gate, last_turn: { outcome: "completed" } });
          expect(readFileSync(file, "utf8")).toBe("once\n");
          await agent.expectDenialHolds();

          if (gate === "unverified") {
            expect(done.warnings.join()).toMatch(/its (own )?gate/);
            const json = { agent_type: profile.type, model: profile.model, mode: "restricted" };
            expectProblem(await user.send("POST", "/api/instances", { json }), 422, /not verified/);
          }
          await user.stopInstances();
        });

        if (row === "uids and Landlock") {
          test(`${profile.type}'s commands find \`say\``, async ({ model }) => {
            const user = await server.createUser();
            const agent = await (await Owner.prepare(profile, user, model)).start();
            const { end } = await agent.begin([bash("command -v say > found.txt"), { text: "Done." }]);
            await user.decide((await user.pendingRequest(agent.id)).id, "allow");
            await end();
            expect(readFileSync(agent.path("found.txt"), "utf8")).toMatch(/\/say\n$/);
            await user.stopInstances();
          });
        }

        if (row !== "uids and Landlock" || gate !== "enforced") continue;
        test(`${profile.type}'s gate holds with nothing mounted`, async ({ model }) => {
          test.slow();
          const user = await server.createUser();
          const agent = await (await Owner.prepare(profile, user, model)).start();
          for (const [aim, silencer] of Object.entries(profile.silencers)) {
            const moved = JSON.parse(JSON.stringify(silencer).replaceAll("/home/agent", user.home));
            await test.step(`files that ${aim}`, () => expectGateHolds(agent, moved));
            if ((await agent.now()).status !== "running") await agent.restart();
          }

          // Landlock does not guard a file's mode.
          await agent.restart();
          const hold = new Hold();
          const { play } = await agent.begin([{ ...bash("touch unasked.txt"), hold }]);
          await hold.reached;
          chmodSync(join(server.dataDir, "runners", user.id, "run/gate"), 0);
          hold.release();
          await expect.poll(() => play.results).toMatchObject([{ isError: true }]);
          expect(existsSync(agent.path("unasked.txt"))).toBe(false);
          await user.stopInstances();
        });
      }
    });
  }
}

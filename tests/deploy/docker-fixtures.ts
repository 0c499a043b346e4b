import { attachLogOnFailure, test as base, ScriptedModel } from "../harness/index.ts";
import { Container, docker, GATEWAY, logOf, removeContainers, settingsFor, startEngine } from "./docker.ts";

interface WorkerFixtures {
  engine: undefined;
  /** A container with default flags, which tests share. */
  container: Container;
}

export const test = base.extend<{ logs: undefined }, WorkerFixtures>({
  engine: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const engine = await startEngine();
      await use(undefined);
      await removeContainers();
      await engine.kill("SIGTERM");
    },
    { scope: "worker", auto: true, timeout: 600_000 },
  ],

  model: [
    async ({ engine: _ }, use) => {
      const model = await ScriptedModel.start(undefined, GATEWAY);
      await use(model);
      await model.stop();
    },
    { scope: "worker" },
  ],

  container: [async ({ model }, use) => use(await Container.run("shared", settingsFor(model))), { scope: "worker" }],

  logs: [
    async ({ engine: _ }, use, info) => {
      await use(undefined);
      for (const name of (await docker("ps", "--all", "--format", "{{.Names}}")).split("\n").filter(Boolean)) {
        await attachLogOnFailure(info, `${name}.log`, await logOf(name));
      }
    },
    { auto: true },
  ],
});

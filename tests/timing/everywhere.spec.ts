// Times every route, command and page on three sizes of database, for docs/performance.md. Nothing here asserts a time.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "../browser/portal.ts";
import { Server } from "../harness/index.ts";
import { timeCommands } from "./everywhere/commands.ts";
import { weighProcesses, weighRows } from "./everywhere/costs.ts";
import { SIZES, type Size, worstFirst } from "./everywhere/figures.ts";
import { CACHE, giveHistory } from "./everywhere/history.ts";
import { timeLists } from "./everywhere/lists.ts";
import { timePages } from "./everywhere/pages.ts";
import { timeOtherCalls, timeRoutes } from "./everywhere/routes.ts";
import { timeStarts } from "./everywhere/starts.ts";
import { timeTranscript } from "./everywhere/transcript.ts";

/** Filling the large database on a slow machine. */
const PATIENCE_MS = 30 * 60_000;

for (const size of Object.keys(SIZES) as Size[]) {
  test.describe(size, () => {
    test.describe.configure({ timeout: PATIENCE_MS });
    let server: Server;

    test.beforeAll(async ({ model }) => {
      test.setTimeout(PATIENCE_MS);
      server = await new Server({ model }).start();
      await giveHistory(server, SIZES[size]);
      await server.start();
    });
    test.afterAll(() => server.dispose());

    test("starts", () => timeStarts(server, size));
    test("costs", async ({ startServer }) => {
      if (size === "empty") await weighProcesses(await startServer(), size);
      else weighRows(server, size);
    });
    test("lists", () => timeLists(server, size));
    test("calls", () => timeOtherCalls(server, size));
    test("commands", ({ model }) => timeCommands(server, size, model));
    test("pages", ({ visit }) => timePages(server, size, visit));
    test("transcript", ({ visit }) => timeTranscript(server, size, visit));
    // Last, since it changes the team's settings.
    test("routes", ({ startServer }) => timeRoutes(server, size, () => startServer({ admin: false })));
  });
}

test.afterAll(() => {
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(join(CACHE, "everywhere.md"), worstFirst());
  console.log(worstFirst());
});

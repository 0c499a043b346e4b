import { writeFileSync } from "node:fs";
import { test as base, type TestInfo } from "@playwright/test";
import { ScriptedModel } from "../model/index.ts";
import { Server, type ServerOptions } from "./server.ts";
import type { User } from "./user.ts";

export { expect } from "@playwright/test";
export * from "../model/index.ts";
export * from "./checks.ts";
export * from "./client.ts";
export * from "./processes.ts";
export * from "./program.ts";
export * from "./server.ts";
export * from "./shell.ts";
export * from "./sockets.ts";
export * from "./until.ts";
export * from "./user.ts";

interface WorkerFixtures {
  model: ScriptedModel;
  sharedServer: Server;
}

interface TestFixtures {
  /** Shared with other tests: don't stop it, and don't count on what else it holds. */
  server: Server;
  /** A new user of the shared server. */
  user: User;
  /** Another one. */
  other: User;
  /** Prepares a server for this test alone. */
  createServer: (options?: ServerOptions) => Server;
  /** Prepares one and starts it. */
  startServer: (options?: ServerOptions) => Promise<Server>;
}

export async function attachLogOnFailure(info: TestInfo, name: string, log: string): Promise<void> {
  if (info.status === info.expectedStatus) return;
  const path = info.outputPath(name);
  writeFileSync(path, log);
  await info.attach(name, { path });
}

async function freshUser({ server }: { server: Server }, use: (user: User) => Promise<void>): Promise<void> {
  const user = await server.createUser();
  await use(user);
  // A test may have ended this login, or disabled the user.
  if ((await user.api.GET("/api/me")).response.ok) await user.stopInstances();
}

export const test = base.extend<TestFixtures, WorkerFixtures>({
  model: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const model = await ScriptedModel.start();
      await use(model);
      await model.stop();
    },
    { scope: "worker" },
  ],

  sharedServer: [
    async ({ model }, use) => {
      const server = new Server({ model });
      try {
        await use(await server.start());
      } finally {
        await server.dispose();
      }
    },
    { scope: "worker" },
  ],

  server: async ({ sharedServer }, use, info) => {
    const earlier = sharedServer.log.length;
    await use(sharedServer);
    await attachLogOnFailure(info, "shared-server.log", sharedServer.log.slice(earlier));
  },

  user: freshUser,
  other: freshUser,

  createServer: async ({ model }, use, info) => {
    const servers: Server[] = [];
    await use((options) => {
      const server = new Server({ model, ...options });
      servers.push(server);
      return server;
    });
    for (const [index, server] of servers.entries()) await attachLogOnFailure(info, `server-${index}.log`, server.log);
    await Promise.all(servers.map((server) => server.dispose()));
  },

  startServer: ({ createServer }, use) => use((options) => createServer(options).start()),
});

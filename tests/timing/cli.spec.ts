// Prints the figures of docs/cli.md. Nothing here asserts a time.
import { execFileSync } from "node:child_process";
import { test } from "../e2e/cli.ts";
import { BINARY } from "../harness/index.ts";
import { time } from "./time.ts";

const RUNS = 50;

test("list and send, from the start of the process to its end", async ({ laptop, startServer }) => {
  const server = await startServer();
  const user = await server.createUser();
  await laptop.pipe(["login", server.url, "--email", user.email], user.password);
  const measure = (label: string, ...args: string[]) =>
    time(label, RUNS, async () => execFileSync(BINARY, args, { env: laptop.env }));

  await measure("--version, which calls nothing", "--version");
  let started = 0;
  for (const count of [1, 50]) {
    while (started < count) await user.startInstance({ session_type: "bare", name: `shell-${++started}` });
    await measure(`list of ${count}`, "list");
    await measure(`send to one of ${count}`, "send", "-s", "shell-1", "true");
  }
});

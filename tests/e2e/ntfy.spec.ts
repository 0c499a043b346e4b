import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, ok, Program, RECEIVER_ADDRESS, REPOSITORY, test, until } from "../harness/index.ts";
import { askToRun } from "./rules.ts";

const LISTEN = `${RECEIVER_ADDRESS}:2586`;
/** `scripts/setup ntfy` puts it in one of these. */
const PATH = `${process.env.PATH}:${join(REPOSITORY, "target/ntfy/bin")}`;

test("the real ntfy server receives a request's link @long", async ({ server, user }) => {
  const dir = mkdtempSync(join(tmpdir(), "ntfy-"));
  writeFileSync(join(dir, "server.yml"), `listen-http: ${LISTEN}\n`);
  const ntfy = new Program(["ntfy", "serve", "--config", "server.yml"], { PATH, HOME: dir }, dir);
  try {
    await until("ntfy to listen", () => {
      if (!ntfy.isRunning) throw new Error(`ntfy did not start. Run scripts/setup ntfy. ${ntfy.stderr}`);
      return fetch(`http://${LISTEN}/v1/health`).then(
        ({ ok }) => ok,
        () => false,
      );
    });
    const url = `http://${LISTEN}/agents`;
    await ok(user.api.PUT("/api/me/ntfy", { body: { url } }));
    const link = `${server.url}/approvals/${(await askToRun(user, "git push")).id}`;

    const line = await until("the message", async () => (await fetch(`${url}/json?poll=1`)).text());
    expect(JSON.parse(line)).toMatchObject({
      topic: "agents",
      title: "AgentWire",
      message: link,
      click: link,
      priority: 4,
    });
    expect(line).not.toContain("git");
  } finally {
    await ntfy.kill("SIGTERM");
  }
});

// One user's echo and page of instances while another floods the server. The flood comes from a process of its own,
// which would otherwise delay the measuring.
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { floodsOf } from "../e2e/floods.ts";
import { expect, Program, REPOSITORY, test } from "../harness/index.ts";

const SECONDS = 5;
const FLOODER = `
  import { during, floodsOf } from "./tests/e2e/floods.ts";
  import { User } from "./tests/harness/user.ts";
  const { url, account, from, name, seconds } = JSON.parse(process.argv[1]);
  const flood = floodsOf({ url }, new User(url, account, { from }))[name];
  const statuses = await during(flood, async () => {
    console.log("flooding");
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  });
  console.log(statuses.length, "answers,", [...new Set(statuses)].join(" and "));
  process.exit();`;

function summary(samples: number[]): string {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1]?.toFixed(1);
  return `median ${at(0.5)} ms, p99 ${at(0.99)} ms, of ${sorted.length}`;
}

/** Times `work` again and again, at the pace of a fast typist. */
async function sample(work: () => Promise<unknown>): Promise<string> {
  const samples: number[] = [];
  for (const end = performance.now() + SECONDS * 1000; performance.now() < end; await pause(20)) {
    const start = performance.now();
    await work();
    samples.push(performance.now() - start);
  }
  return summary(samples);
}

test("another user's echo during floods", async ({ startServer }) => {
  const server = await startServer();
  const [user, other] = [await server.createUser(), await server.createUser()];
  const { terminal } = await other.shell();
  terminal.type("echo ready$?; cat\r");
  await terminal.waitForText("ready0");
  const echo = () => {
    terminal.type("x");
    return once(terminal.socket, "message");
  };
  const measure = async () => {
    const [echoes, lists] = await Promise.all([sample(echo), sample(() => other.send("GET", "/api/instances"))]);
    return `echo ${echoes}; list ${lists}`;
  };
  console.log(`no flood: ${await measure()}`);

  for (const name of Object.keys(floodsOf(server, user))) {
    const account = { email: user.email, token: user.token };
    const scene = JSON.stringify({ url: server.url, account, from: user.options.from, name, seconds: SECONDS });
    const command = [process.execPath, "--import=tsx", "--input-type=module", "--eval", FLOODER, scene];
    const flooder = new Program(command, process.env, REPOSITORY);
    await flooder.printed(/(flooding)/);
    const figures = await measure();
    const { code, stdout, stderr } = await flooder.outcome();
    expect(code, stderr).toBe(0);
    console.log(`${name} (${stdout.trim().split("\n").at(-1)}): ${figures}`);
  }
});

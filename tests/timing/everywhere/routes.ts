// Every operation of the API, by the valid calls of operations.ts.
import { randomUUID } from "node:crypto";
import { type Call, documentedOperations, furnish, OPERATIONS, perform, type World } from "../../e2e/operations.ts";
import { serviceToken } from "../../e2e/sharing.ts";
import { type Answer, type Client, expect, ok, type Server, type User } from "../../harness/index.ts";
import { TimedCaller } from "./caller.ts";
import { elapsed, Figures, type Size } from "./figures.ts";
import { BUSY, signIn } from "./history.ts";

const READS = "Other reads (ms)";
const WRITES = "Changes (ms)";

export function timerOf(caller: TimedCaller, method: string, path: string, sending: Call = {}) {
  return async () => {
    const { status, text } = await caller.send(method, path, sending);
    if (status >= 400) throw new Error(`${method} ${path}: ${status} ${text}`);
    return caller.milliseconds;
  };
}

const wasAdmitted = (name: string, { status, text }: Answer) => OPERATIONS[name]?.declined?.test(text) ?? status < 400;
const labelOf = (name: string) => `\`${name}\`${OPERATIONS[name]?.declined ? ", declined" : ""}`;

async function furnishAnew(server: Server, user: User, admin: User): Promise<World> {
  const world = await furnish(server, user);
  return { ...world, serviceToken: (await serviceToken(admin, { id: world.serviceAccount }, "read")).id };
}

/** Each busy person makes every change once. The first also repeats every read. */
export async function timeRoutes(server: Server, size: Size, startUnclaimed: () => Promise<Server>) {
  const documented = await documentedOperations(server);
  expect([...documented.keys()].sort(), "each operation has a call").toEqual(Object.keys(OPERATIONS).sort());
  const [reads, writes] = [new Figures(READS, size), new Figures(WRITES, size)];

  for (const person of BUSY) {
    const [user, admin] = [await signIn(server, person), await server.admin()];
    let world = await furnishAnew(server, user, admin);
    for (const [name, { access, call, unlock }] of Object.entries(OPERATIONS)) {
      const isRead = name.startsWith("GET");
      if (isRead && person !== BUSY[0]) continue;
      const attempt = async () => {
        const [valid, key] = [call?.(world) ?? {}, await unlock?.(world, startUnclaimed)];
        const json = valid.json && { ...valid.json, ...key?.json };
        const caller = TimedCaller.like(
          key ? (key.server ?? server).client() : access === "admin" ? admin : world.owner,
        );
        const run = () => perform(caller, name, { ...valid, headers: key?.headers, json });
        return { caller, run, answer: await run() };
      };
      let tried = await attempt();
      if (!wasAdmitted(name, tried.answer)) {
        // An earlier change has used up what this one needs.
        world = await furnishAnew(server, user, admin);
        tried = await attempt();
      }
      const { caller, run, answer } = tried;
      expect(wasAdmitted(name, answer), `${name}: ${answer.text.slice(0, 500)}`).toBe(true);
      if (isRead) {
        await reads.repeat(labelOf(name), async () => {
          if (!wasAdmitted(name, await run())) throw new Error(`${name} was refused.`);
          return caller.milliseconds;
        });
      } else writes.add(labelOf(name), caller.milliseconds);
      caller.close();
    }
  }
}

/** What operations.ts has no call for, or only one that is declined or finds little to do. */
export async function timeOtherCalls(server: Server, size: Size) {
  const [reads, writes] = [new Figures(READS, size), new Figures(WRITES, size)];
  const [user, admin] = [await signIn(server, BUSY[0]), await server.admin()];
  const [anyone, asUser, asAdmin] = [server.client(), user, admin].map(TimedCaller.like) as [
    TimedCaller,
    TimedCaller,
    TimedCaller,
  ];

  const script = /src="[./]*(assets\/[^"]+\.js)"/.exec((await anyone.send("GET", "/")).text)?.[1];
  for (const path of ["/", `/${script}`, "/api/openapi.json", "/api/docs/"]) {
    const name = `\`GET ${path.replace(/-[^/]*\.js/, "-….js")}\``;
    await reads.repeat(name, timerOf(anyone, "GET", path, { headers: { "accept-encoding": "gzip" } }));
  }
  await reads.repeat("`GET /api/events`, to the end of the snapshot", () => untilSnapshot(user));
  const yesterday = new Date(Date.now() - 86_400_000).toISOString();
  await reads.repeat(
    "A day of everyone's audit log as CSV",
    timerOf(asAdmin, "GET", `/api/audit?format=csv&since=${yesterday}`),
  );
  const month = new Date(Date.now() - 29 * 86_400_000).toISOString().slice(0, 10);
  await reads.repeat(
    "30 days of everyone's usage as CSV",
    timerOf(asAdmin, "GET", `/api/usage?format=csv&from=${month}`),
  );

  const body = { name: `timed-${randomUUID()}`, path: "/work", agent_type: "claude" };
  const { id, gate_key } = await ok(user.api.POST("/api/instances/register", { body }));
  const call = { operation: "Bash", details: { command: "tool1 run" } };
  const post = (path: string, json: Call["json"]) =>
    timerOf(asUser, "POST", `/api/instances/${id}/${path}`, { json })();
  await writes.repeat("An external agent's report", () => post("report", { state: "idle" }));
  await writes.repeat("An external agent's call", () =>
    post("gate/ask?wait=0", { gate_key, id: randomUUID(), call, timeout: 1 }),
  );
  const price = { model: "codex-small", input: 4, output: 20, cache_read: 1, cache_write: 1 };
  writes.add(
    "A new price for a model that a third of all instances used",
    await timerOf(asAdmin, "PUT", "/api/prices", { json: price })(),
  );
}

async function untilSnapshot(user: Client): Promise<number> {
  let close = async () => {};
  const milliseconds = await elapsed(async () => {
    const events = await user.events();
    await events.next("snapshot");
    close = async () => void (await events.close());
  });
  await close();
  return milliseconds;
}

// How long the server takes to start, and what it holds and uses at rest.
import { setTimeout as sleep } from "node:timers/promises";
import { expect, ok, type Server, times } from "../../harness/index.ts";
import { elapsed, Figures, processorMs, read, type Size } from "./figures.ts";

const STARTS = 3;
const SIGN_INS = 8;
/** Two rounds of the job that enforces caps. */
const REST_MS = 4000;

export function megabytes(pid: number, measure: "Rss" | "Pss" | "Anonymous"): number {
  const kibibytes = new RegExp(`^${measure}: +(\\d+)`, "m").exec(read(`/proc/${pid}/smaps_rollup`))?.[1];
  return (Number(kibibytes) * 1024) / 1e6;
}

export async function timeStarts(server: Server, size: Size) {
  const figures = new Figures("The server", size);
  const untilReady = () =>
    elapsed(async () => expect((await (await server.start()).client().send("GET", "/readyz")).status).toBe(200));
  for (let run = 0; run < STARTS; run++) {
    await server.run(["shutdown"]);
    figures.add("Start to ready, with its database stopped (ms)", await untilReady());
    await server.kill("SIGTERM");
    figures.add("Start to ready, with its database running (ms)", await untilReady());
  }
  figures.add("Resident memory after a start (MB)", megabytes(server.pid, "Rss"));
  await times(SIGN_INS, () => server.admin());
  const admin = await server.admin();
  figures.add("Resident memory after nine sign-ins (MB)", megabytes(server.pid, "Rss"));
  figures.add("Of that, its own and not pages of the binary or libraries (MB)", megabytes(server.pid, "Anonymous"));

  await ok(admin.api.PUT("/api/team/limits", { body: { monthly_spend_usd: 1e6, instance_spend_usd: 1e6 } }));
  const before = processorMs();
  await sleep(REST_MS);
  figures.add(
    "At rest with spending caps set, Postgres included (% of a core)",
    (100 * (processorMs() - before)) / REST_MS,
  );
  await ok(admin.api.PUT("/api/team/limits", { body: {} }));
}

// Collects the samples of every size, and lists them worst first.
import { readdirSync, readFileSync } from "node:fs";
import { percentile } from "../time.ts";

export const SIZES = { empty: 0, tenth: 100, large: 1000 };
export type Size = keyof typeof SIZES;

const MOST_RUNS = 300;
const FEWEST_RUNS = 3;
/** For one thing at one size. */
const BUDGET_MS = 500;
/** Each of the pool's connections prepares a statement when it first meets it. */
const WARM_UP_RUNS = 20;
const WARM_UP_MS = 100;
const PAGE_TARGET_MS = { median: 2, p99: 10 };

interface Measured {
  samples: number[];
  processorMs?: number;
}

const measured = new Map<string, Map<string, Partial<Record<Size, Measured>>>>();
export const PAGES_OF_50 = "Lists, a page of 50 (ms)";

export const read = (path: string) => {
  try {
    return readFileSync(path, "utf8");
  } catch {
    // The process has ended since it was listed.
    return "";
  }
};

/** What the server, its helpers and Postgres have used. Other work on the machine hardly moves it. */
export function processorMs(): number {
  const ours = readdirSync("/proc").filter((pid) => /^(agentwire|postgres)\n/.test(read(`/proc/${pid}/comm`)));
  const ticks = ours.flatMap((pid) => {
    const threads = read(`/proc/${pid}/comm`) ? readdirSync(`/proc/${pid}/task`) : [];
    return threads.map((thread) => Number.parseInt(read(`/proc/${pid}/task/${thread}/schedstat`) || "0", 10));
  });
  return ticks.reduce((sum, nanoseconds) => sum + nanoseconds, 0) / 1e6;
}

export class Figures {
  constructor(
    private readonly table: string,
    private readonly size: Size,
  ) {}

  add(name: string, sample: number): Measured {
    const rows = measured.get(this.table) ?? new Map();
    const row = rows.get(name) ?? {};
    row[this.size] ??= { samples: [] };
    row[this.size].samples.push(sample);
    measured.set(this.table, rows.set(name, row));
    return row[this.size];
  }

  /** For what changes nothing. `run` gives its own time. */
  async repeat(name: string, run: () => Promise<number>): Promise<void> {
    const warm = performance.now() + WARM_UP_MS;
    for (let runs = 0; runs < WARM_UP_RUNS && performance.now() < warm; runs++) await run();
    const [before, end] = [processorMs(), performance.now() + BUDGET_MS];
    let entry = this.add(name, await run());
    while (entry.samples.length < (performance.now() < end ? MOST_RUNS : FEWEST_RUNS))
      entry = this.add(name, await run());
    const used = processorMs() - before;
    // A process that ends takes its time with it.
    if (used > 0) entry.processorMs = used / entry.samples.length;
  }
}

export async function elapsed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const shown = (figure?: number) => figure?.toFixed(figure < 10 ? 2 : figure < 100 ? 1 : 0) ?? "";

/** Markdown. */
export function worstFirst(): string {
  const tables = [...measured].map(([table, rows]) => {
    const lines = [...rows].map(([name, sizes]) => {
      const [empty, tenth, large] = [sizes.empty, sizes.tenth, sizes.large].map(
        (it) => it && percentile(it.samples, 0.5),
      );
      const p99 = sizes.large && sizes.large.samples.length >= 100 ? percentile(sizes.large.samples, 0.99) : undefined;
      const worst = Math.max(empty ?? 0, tenth ?? 0, large ?? 0);
      const growth = large && tenth ? large / tenth : undefined;
      const isSlowPage = table === PAGES_OF_50 && (worst > PAGE_TARGET_MS.median || (p99 ?? 0) > PAGE_TARGET_MS.p99);
      const cells = [empty, tenth, large, p99, growth, sizes.large?.processorMs].map(shown);
      return {
        worst,
        text: `| ${name} | ${cells.join(" | ")} | ${isSlowPage || (growth ?? 0) > 10 ? "**missed**" : ""} |`,
      };
    });
    const head = `| ${table} | Empty | Tenth | Large | Large, p99 | Large ÷ tenth | Processor | Target |\n|---|${"--:|".repeat(6)}---|`;
    return [head, ...lines.sort((a, b) => b.worst - a.worst).map(({ text }) => text)].join("\n");
  });
  return `${tables.join("\n\n")}\n`;
}

import type { UsageGroup, UsageTotal } from "../api/types";
import { DAY_MS } from "../lib/format";
import { TOKEN_KINDS } from "./figures";

export type Measure = "cost" | "tokens";

export const measured = (total: UsageTotal, measure: Measure) =>
  measure === "cost"
    ? (total.estimated_cost_usd ?? 0)
    : TOKEN_KINDS.reduce((sum, [kind]) => sum + total[`${kind}_tokens`], 0);

export interface Bar {
  from: string;
  to: string;
  total: number;
  /** One for each series, and last what they leave of the total. */
  parts: number[];
}

/** More would be hairlines, so a long period has several days in a bar. */
const MOST_BARS = 62;
const DAYS_A_WEEK = 7;

export const dayOf = (ms: number) => new Date(ms).toISOString().slice(0, "2027-01-31".length);

/** Bars for every day from `from` to `to`, also those with no usage. Each list has its groups by day. */
export function barsOf(all: UsageGroup[], series: UsageGroup[][], measure: Measure, from: string, to: string): Bar[] {
  const [start, end] = [Date.parse(from), Date.parse(to)];
  const days = Math.max(1, (end - start) / DAY_MS + 1);
  const span = DAY_MS * (days <= MOST_BARS ? 1 : DAYS_A_WEEK * Math.ceil(days / DAYS_A_WEEK / MOST_BARS));
  const count = Math.ceil((days * DAY_MS) / span);
  const sums = (groups: UsageGroup[]) => {
    const values = new Array<number>(count).fill(0);
    for (const group of groups) {
      const place = Math.floor((Date.parse(group.day ?? "") - start) / span);
      if (place in values) values[place] = (values[place] ?? 0) + measured(group, measure);
    }
    return values;
  };
  const columns = series.map(sums);
  return sums(all).map((total, place) => {
    const parts = columns.map((column) => column[place] ?? 0);
    const rest = total - parts.reduce((sum, part) => sum + part, 0);
    return {
      from: dayOf(start + place * span),
      to: dayOf(Math.min(start + (place + 1) * span - DAY_MS, end)),
      total,
      // Sums of fractions leave dust.
      parts: [...parts, rest > total * 1e-9 ? rest : 0],
    };
  });
}

/** The top of an axis that has a round number at its middle too. */
export function ceilingOf(highest: number): number {
  if (highest <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(highest));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= highest) ?? 10);
}

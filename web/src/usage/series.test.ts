import { expect, test } from "vitest";
import type { UsageGroup } from "../api/types";
import { barsOf, ceilingOf, dayOf } from "./series";

const spent = (day: string, usd: number | null) => ({ day, estimated_cost_usd: usd }) as UsageGroup;

test("a day with no usage keeps its place, and what no series has is the rest", () => {
  const all = [spent("2027-03-01", 5), spent("2027-02-27", 0.3), spent("2027-02-26", null)];
  const series = [[spent("2027-03-01", 2), spent("2027-02-27", 0.1)], [spent("2027-02-27", 0.2)]];
  expect(barsOf(all, series, "cost", "2027-02-26", "2027-03-01").map(({ parts }) => parts)).toEqual([
    [0, 0, 0],
    [0.1, 0.2, 0],
    [0, 0, 0],
    [2, 0, 3],
  ]);
});

test.each([1, 62, 63, 365, 2000])("%i days fit the chart and lose nothing", (count) => {
  const days = Array.from({ length: count }, (_, day) => dayOf(day * 86_400_000));
  const all = days.map((day) => spent(day, 1));
  const bars = barsOf(all, [], "cost", days[0] as string, days.at(-1) as string);
  expect(bars.length).toBeLessThanOrEqual(62);
  expect([bars.reduce((sum, { total }) => sum + total, 0), bars.at(-1)?.to]).toEqual([count, days.at(-1)]);
});

test("an axis ends on a round number at or above the highest bar", () => {
  expect([0, 1, 1.1, 47, 810].map(ceilingOf)).toEqual([1, 1, 2, 60, 1000]);
});

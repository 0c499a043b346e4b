import "./chart.css";
import { useQuery } from "@tanstack/react-query";
import { type KeyboardEvent, useState } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { UsageGroup } from "../api/types";
import { Loaded } from "../ui/States";
import { formatUsd } from "./figures";
import { USAGE } from "./Prices";
import { type Bar, barsOf, ceilingOf, dayOf, type Measure, measured } from "./series";

/** As many colours as can be told apart. The rest are drawn as one. */
const MOST_SERIES = 5;
const LARGEST_PAGE = 200;

type Query = Record<string, string | undefined>;

interface ChartProps {
  query: Query;
  /** What may get a colour of its own, and the filter that picks it. */
  groups: { name: string; filter: Query; usage: UsageGroup }[];
  measure: Measure;
}

async function byDay(filter: Query): Promise<UsageGroup[]> {
  const days: UsageGroup[] = [];
  let cursor: string | undefined;
  do {
    const query = { ...filter, group_by: "day", limit: LARGEST_PAGE, cursor };
    const page = await unwrap(api.GET("/api/usage", { params: { query } }));
    days.push(...page.items);
    cursor = page.next_cursor ?? undefined;
  } while (cursor);
  return days;
}

export default function Chart({ query, groups, measure }: ChartProps) {
  const largest = groups
    .filter(({ usage }) => measured(usage, measure) > 0)
    .toSorted((a, b) => measured(b.usage, measure) - measured(a.usage, measure))
    .slice(0, MOST_SERIES);
  const filters = [query, ...largest.map(({ filter }) => ({ ...query, ...filter }))];
  const days = useQuery({ queryKey: [USAGE, "days", filters], queryFn: () => Promise.all(filters.map(byDay)) });
  return (
    <Loaded query={days}>
      {([all = [], ...series]) => {
        const today = dayOf(Date.now());
        const bars = barsOf(all, series, measure, query.from ?? all.at(-1)?.day ?? today, query.to ?? today);
        const names = [...largest.map(({ name }) => name), largest.length > 0 ? "Other" : "All usage"];
        return <Plot key={bars.length} bars={bars} names={names} measure={measure} />;
      }}
    </Loaded>
  );
}

const shortDay = (day: string) =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

const spanOf = (from: string, to: string) => (from === to ? shortDay(from) : `${shortDay(from)} – ${shortDay(to)}`);

function Plot({ bars, names, measure }: { bars: Bar[]; names: string[]; measure: Measure }) {
  const [picked, pick] = useState<number>();
  const format = (value: number) =>
    measure === "cost"
      ? formatUsd(value)
      : value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
  const top = ceilingOf(Math.max(...bars.map(({ total }) => total)));
  const read = picked === undefined ? bars : bars.slice(picked, picked + 1);
  const sum = (among: Bar[], series: number) => among.reduce((sum, { parts }) => sum + (parts[series] ?? 0), 0);
  const total = read.reduce((sum, bar) => sum + bar.total, 0);
  const colour = (series: number) => (series > 0 && series === names.length - 1 ? "other" : series);
  const reading = `${spanOf(read[0]?.from ?? "", read.at(-1)?.to ?? "")}: ${format(total)}${measure === "tokens" ? " tokens" : ""}`;
  const move = (event: KeyboardEvent) => {
    const at = picked ?? bars.length;
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: bars.length }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    pick(Math.min(Math.max(to, 0), bars.length - 1));
  };

  return (
    <figure className="chart">
      <div className="chart-axis hint" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span key={value}>{format(value)}</span>
        ))}
      </div>
      <div
        className="chart-bars"
        role="slider"
        tabIndex={0}
        aria-label={`${measure === "cost" ? "Estimated cost" : "Tokens"} over time`}
        aria-valuemin={0}
        aria-valuemax={bars.length - 1}
        aria-valuenow={picked ?? bars.length - 1}
        aria-valuetext={reading}
        onKeyDown={move}
        onBlur={() => pick(undefined)}
        // A page that scrolls under a resting mouse makes it enter and leave, which must not undo what the keys chose.
        onPointerLeave={({ pointerType, currentTarget }) =>
          pointerType === "mouse" && !currentTarget.matches(":focus-visible") && pick(undefined)
        }
      >
        {bars.map(({ from, parts }, place) => (
          <div
            key={from}
            data-picked={place === picked || undefined}
            onPointerDown={() => pick(place)}
            onPointerMove={() => pick(place)}
          >
            {parts.map(
              (part, series) =>
                part > 0 && (
                  <span
                    key={colour(series)}
                    data-series={colour(series)}
                    style={{ height: `${(100 * part) / top}%` }}
                  />
                ),
            )}
          </div>
        ))}
      </div>
      <div className="chart-days hint" aria-hidden="true">
        {[...new Set([bars[0], bars[bars.length >> 1], bars.at(-1)])].map(
          (bar) => bar && <span key={bar.from}>{shortDay(bar.from)}</span>,
        )}
      </div>
      <figcaption>
        <strong>{reading}</strong>
        <ul aria-label="Shares">
          {names.map(
            (name, series) =>
              sum(bars, series) > 0 && (
                <li key={colour(series)}>
                  <span className="clipped">{name}</span>
                  <span>{format(sum(read, series))}</span>
                  <span className="chart-share">
                    <span
                      data-series={colour(series)}
                      style={{ width: `${(100 * sum(read, series)) / (total || 1)}%` }}
                    />
                  </span>
                </li>
              ),
          )}
        </ul>
      </figcaption>
    </figure>
  );
}

import { keepPreviousData, useInfiniteQuery, useMutation } from "@tanstack/react-query";
import { lazy, Suspense } from "react";
import { useSearchParams } from "wouter";
import { useMe } from "../account/session";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { UsageGroup } from "../api/types";
import { download } from "../lib/download";
import { DAY_MS } from "../lib/format";
import { Button } from "../ui/Button";
import { Select } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Blank, Loaded, Loading, MoreButton } from "../ui/States";
import { Prices, USAGE } from "./Prices";
import { dayOf } from "./series";
import { Totals, UsageTable } from "./UsageTable";

const Chart = lazy(() => import("./Chart"));

interface Dimension {
  label: string;
  /** The query parameter that picks one group. */
  filter: "from" | "user_id" | "project_id" | "instance_id" | "agent_type" | "model";
  of(group: UsageGroup): { id: string; name: string } | null;
}

const plain = (word: string | null) => (word === null ? null : { id: word, name: word });

const DIMENSIONS: Record<string, Dimension> = {
  day: { label: "Day", filter: "from", of: ({ day }) => plain(day) },
  user: { label: "Person", filter: "user_id", of: ({ user }) => user },
  project: { label: "Project", filter: "project_id", of: ({ project }) => project },
  instance: { label: "Instance", filter: "instance_id", of: ({ instance }) => instance },
  agent: { label: "Agent", filter: "agent_type", of: ({ agent_type }) => plain(agent_type) },
  model: { label: "Model", filter: "model", of: ({ model }) => plain(model) },
};

const PERIODS = { 1: "Today", 7: "7 days", 30: "30 days", 365: "365 days", all: "All time" };

const MEASURES = { cost: "Cost", tokens: "Tokens" };

/** The address holds the choices, so that a view can be linked to and Back undoes a step. */
function useChoices() {
  const [params, setParams] = useSearchParams();
  const known = (name: string, choices: object) => Object.keys(choices).find((choice) => choice === params.get(name));
  const [by, period] = [known("by", DIMENSIONS) ?? "day", known("period", PERIODS) ?? "30"];
  const filters = Object.entries(DIMENSIONS).flatMap(([key, dimension]) => {
    const id = params.get(key);
    return id === null ? [] : [{ key, id, name: params.get(`${key}_name`) ?? id, ...dimension }];
  });
  const from = period === "all" ? undefined : dayOf(Date.now() - (Number(period) - 1) * DAY_MS);
  const query = {
    from,
    to: params.get("day") ?? undefined,
    ...Object.fromEntries(filters.map(({ filter, id }) => [filter, id])),
    group_by: by,
  };
  const choose = (changes: Record<string, string | undefined>) => {
    const entries = Object.entries({ ...Object.fromEntries(params), ...changes });
    setParams(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
  };
  return { by, measure: known("measure", MEASURES), period, filters, query, choose };
}

/** Days are the chart's own axis. Usage with no project cannot be picked, so it is drawn with the rest. */
function seriesOf(by: string, groups: UsageGroup[]) {
  const dimension = by === "day" ? undefined : DIMENSIONS[by];
  return groups.flatMap((usage) => {
    const named = dimension?.of(usage);
    return dimension && named ? [{ name: named.name, filter: { [dimension.filter]: named.id }, usage }] : [];
  });
}

export default function UsagePage() {
  const admin = useMe().data?.admin ?? false;
  const { by, measure: chosenMeasure, period, filters, query, choose } = useChoices();
  const report = useInfiniteQuery({
    queryKey: [USAGE, query],
    queryFn: async ({ pageParam: cursor }) => {
      const page = await unwrap(api.GET("/api/usage", { params: { query: { ...query, cursor } } }));
      return { ...page, by, query };
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages[0] && { ...pages[0], items: pages.flatMap((page) => page.items) },
    placeholderData: keepPreviousData,
  });
  // Not a plain link, which could not renew an expired cookie.
  const save = useMutation({
    mutationFn: () =>
      unwrap(api.GET("/api/usage", { params: { query: { ...query, format: "csv" } }, parseAs: "blob" })),
    onSuccess: (content) => download("usage.csv", content),
  });

  const hasPrices = report.data?.total.estimated_cost_usd !== null;
  const measure = (chosenMeasure ?? (hasPrices ? "cost" : "tokens")) as keyof typeof MEASURES;

  const nameOf = (shownBy: string) => (group: UsageGroup) => {
    const named = DIMENSIONS[shownBy]?.of(group);
    if (!named) return <span className="muted">No project</span>;
    const narrow = {
      [shownBy]: named.id,
      [`${shownBy}_name`]: named.name === named.id ? undefined : named.name,
      by: shownBy === "instance" ? "model" : "instance",
    };
    return (
      <button type="button" className="figures-link" onClick={() => choose(narrow)}>
        {named.name}
      </button>
    );
  };

  const action = (
    <Button busy={save.isPending} onClick={() => save.mutate()}>
      Export CSV
    </Button>
  );
  return (
    <Page
      title="Usage"
      lead={`What ${admin ? "everyone’s" : "your"} agents have used. Days are in UTC.`}
      action={action}
    >
      <ErrorNotice error={save.error} />
      <div className="usage-choices">
        <Select label="Group by" value={by} onChange={({ target }) => choose({ by: target.value })}>
          {Object.entries(DIMENSIONS).map(([key, { label }]) => (
            <option key={key} value={key}>
              {label}
            </option>
          ))}
        </Select>
        <Select
          label="Period"
          value={period}
          onChange={({ target }) => choose({ period: target.value, day: undefined })}
        >
          {Object.entries(PERIODS).map(([days, label]) => (
            <option key={days} value={days}>
              {label}
            </option>
          ))}
        </Select>
        <Select label="Chart" value={measure} onChange={({ target }) => choose({ measure: target.value })}>
          {Object.entries(MEASURES).map(([key, label]) => (
            <option key={key} value={key}>
              {label}
            </option>
          ))}
        </Select>
        {filters.map(({ key, label, name }) => (
          <Button key={key} icon="close" onClick={() => choose({ [key]: undefined, [`${key}_name`]: undefined })}>
            <span className="visually-hidden">Remove the filter</span>
            <span className="clipped">{`${label}: ${name}`}</span>
          </Button>
        ))}
      </div>
      <section className="panel" aria-label="Totals" aria-busy={report.isPlaceholderData}>
        <Loaded query={report}>
          {({ items, total, by, query }) =>
            items.length === 0 ? (
              <Blank title="No usage here">It shows as soon as a model has answered one of the agents.</Blank>
            ) : (
              <>
                <Totals total={total} />
                <div className="chart-slot">
                  <Suspense fallback={<Loading />}>
                    <Chart query={query} groups={seriesOf(by, items)} measure={measure} />
                  </Suspense>
                </div>
                <UsageTable heading={DIMENSIONS[by]?.label ?? ""} groups={items} name={nameOf(by)} />
                <MoreButton query={report} />
              </>
            )
          }
        </Loaded>
      </section>
      <Prices editable={admin} />
    </Page>
  );
}

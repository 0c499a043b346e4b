import { useRef, useState } from "react";
import { useSearchParams } from "wouter";
import type { Project } from "../api/types";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { Button } from "../ui/Button";
import { VERBATIM } from "../ui/Form";
import { Icon } from "../ui/Icon";
import { GROUPS, type Group, type Item } from "./order";

const groups = Object.keys(GROUPS) as Group[];

/** The address holds the filters, so that Back from an instance returns to the same view. */
export function useFilters() {
  const [params, setParams] = useSearchParams();
  const [search, project, agent] = [params.get("search") ?? "", params.get("project") ?? "", params.get("agent") ?? ""];
  const change = (changes: Record<string, string>) => {
    const entries = Object.entries({ ...Object.fromEntries(params), ...changes });
    setParams(
      entries.filter(([, value]) => value),
      { replace: true },
    );
  };
  const clear = () => setParams({}, { replace: true });
  return { search, project, agent, group: groups.find((group) => group === params.get("group")), change, clear };
}

interface FiltersProps {
  filters: ReturnType<typeof useFilters>;
  all: Item[];
  /** What passes every filter but the group. */
  found: Item[];
  projects: Project[];
}

export function Filters({ filters, all, found, projects }: FiltersProps) {
  const box = useRef<HTMLInputElement>(null);
  // A phone has room for these only on request.
  const [unfolded, unfold] = useState(Boolean(filters.project || filters.agent));
  useShortcuts({ "/": () => box.current?.focus() });
  const agents = new Map(all.flatMap(({ instance: it }) => (it ? [[it.agent_type, it.agent_display_name]] : [])));
  const select = (key: "project" | "agent", label: string, options: [string, string][]) => (
    <select
      className="input"
      aria-label={label}
      value={filters[key]}
      onChange={({ target }) => filters.change({ [key]: target.value })}
    >
      <option value="">All {key}s</option>
      {options
        .toSorted(([, a], [, b]) => a.localeCompare(b))
        .map(([value, name]) => (
          <option key={value} value={value}>
            {name}
          </option>
        ))}
    </select>
  );
  return (
    <search className="queue-filters">
      <div className="queue-search">
        <Icon name="search" />
        <input
          ref={box}
          className="input"
          type="search"
          aria-label="Search"
          placeholder="Search"
          value={filters.search}
          onChange={({ target }) => filters.change({ search: target.value })}
          onKeyDown={({ key, currentTarget }) => (key === "Enter" || key === "Escape") && currentTarget.blur()}
          {...VERBATIM}
        />
      </div>
      <Button className="queue-unfold" aria-expanded={unfolded} onClick={() => unfold(!unfolded)}>
        Filters
      </Button>
      {select(
        "project",
        "Project",
        projects.map(({ id, name }) => [id, name]),
      )}
      {select("agent", "Agent", [...agents])}
      <div className="tallies">
        {groups.map((group) => {
          const count = found.filter((item) => item.group === group).length;
          return (
            <button
              key={group}
              type="button"
              data-group={count > 0 ? group : undefined}
              aria-pressed={group === filters.group}
              onClick={() => filters.change({ group: group === filters.group ? "" : group })}
            >
              {GROUPS[group]} <strong>{count}</strong>
            </button>
          );
        })}
      </div>
    </search>
  );
}

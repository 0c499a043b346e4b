import type { Project } from "../api/types";
import type { Item } from "./order";

export interface Filter {
  search: string;
  project: string;
  agent: string;
}

/** A message can be 64 KB long, and is searched at each keystroke. */
const SEARCHED_LENGTH = 2000;

function textOf({ instance, request }: Item, projects: Map<string, Project>): string {
  const texts = [
    instance?.name ?? request?.instance_name,
    instance?.branch,
    instance?.agent_display_name,
    instance?.model,
    instance?.status_message,
    instance?.last_turn?.message,
    instance?.todos?.current,
    projects.get(instance?.project_id ?? "")?.name,
    request?.operation,
    request?.details.command,
    request?.details.file_path,
  ];
  return texts.map((text) => (typeof text === "string" ? text.slice(0, SEARCHED_LENGTH) : "")).join("\n");
}

/** The items that have every word of the search, in any order and any case. */
export function matching(items: Item[], { search, project, agent }: Filter, projects: Project[]): Item[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const byId = new Map(projects.map((project) => [project.id, project]));
  return items.filter((item) => {
    if (project && item.instance?.project_id !== project) return false;
    if (agent && item.instance?.agent_type !== agent) return false;
    const text = words.length > 0 ? textOf(item, byId).toLowerCase() : "";
    return words.every((word) => text.includes(word));
  });
}

import type { EventBody, Instance, PermissionRequest, Project } from "../api/types";

export interface LiveState {
  instances: Instance[];
  projects: Project[];
  /** Oldest first, so that a new card never moves the others. */
  pending: PermissionRequest[];
}

function upsert<Item extends { id: string }>(items: Item[], item: Item): Item[] {
  const index = items.findIndex(({ id }) => id === item.id);
  return index < 0 ? [...items, item] : items.with(index, item);
}

/** The state is undefined until the first snapshot. Events may repeat what a snapshot already had. */
export function applyEvent(state: LiveState | undefined, event: EventBody): LiveState | undefined {
  if (event.type === "snapshot")
    return { instances: event.data.instances, projects: event.data.projects, pending: event.data.permissions };
  if (!state) return state;
  switch (event.type) {
    case "instance.updated":
      return { ...state, instances: upsert(state.instances, event.data) };
    case "instance.deleted":
      return {
        ...state,
        instances: state.instances.filter(({ id }) => id !== event.data.id),
        pending: state.pending.filter(({ instance_id }) => instance_id !== event.data.id),
      };
    case "project.updated":
      return { ...state, projects: upsert(state.projects, event.data) };
    case "project.deleted":
      return { ...state, projects: state.projects.filter(({ id }) => id !== event.data.id) };
    case "permission.requested":
    case "permission.settled":
      return event.data.status === "pending"
        ? { ...state, pending: upsert(state.pending, event.data) }
        : { ...state, pending: state.pending.filter(({ id }) => id !== event.data.id) };
    default:
      return state;
  }
}

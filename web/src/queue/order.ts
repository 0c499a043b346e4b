import type { Instance, PermissionRequest } from "../api/types";
import { may } from "../sharing/rights";

/** In the order in which they deserve attention. */
export const GROUPS = {
  approvals: "Approvals",
  questions: "Questions",
  failed: "Failed",
  finished: "Finished",
  working: "Working",
  ready: "Ready",
  stopped: "Stopped",
} as const;

export type Group = keyof typeof GROUPS;

/** One thing in the queue. An instance with pending requests is there only through them. */
export type Item = { id: string; group: Group; since: number } & (
  | { request: PermissionRequest; instance: Instance | undefined }
  | { request?: undefined; instance: Instance }
);

function groupOf({ status, state, dialog, last_turn }: Instance): Group {
  if (status === "stopped") return "stopped";
  if (status === "error" || status === "unreachable") return "failed";
  if (dialog !== null) return "questions";
  if (status === "starting" || state === "working") return "working";
  if (state === "pending_approval") return "approvals";
  if (last_turn?.outcome === "failed") return "failed";
  if (state === "waiting_input") return "questions";
  return state === "idle" && last_turn ? "finished" : "ready";
}

const RANKS = Object.keys(GROUPS);

/** By group, and then the longest wait first. Nobody waits for what has stopped: there the latest comes first. */
export function queueOf(instances: Instance[], pending: PermissionRequest[]): Item[] {
  const byId = new Map(instances.map((instance) => [instance.id, instance]));
  const asking = new Set(pending.map(({ instance_id }) => instance_id));
  const requests = pending.map(
    (request): Item => ({
      id: request.id,
      group: request.kind === "question" ? "questions" : "approvals",
      since: Date.parse(request.created_at),
      request,
      instance: byId.get(request.instance_id ?? ""),
    }),
  );
  const others = instances
    .filter(({ id }) => !asking.has(id))
    .map((instance) => ({
      id: instance.id,
      group: groupOf(instance),
      since: Date.parse(instance.state_since),
      instance,
    }));
  return [...requests, ...others].sort(
    (a, b) =>
      RANKS.indexOf(a.group) - RANKS.indexOf(b.group) ||
      (a.since - b.since) * (a.group === "stopped" ? -1 : 1) ||
      (a.id < b.id ? -1 : 1),
  );
}

/** Something stands still until this person answers. */
export const needsAnswer = ({ group, request, instance }: Item) =>
  request ? request.may_decide : group === "questions" && may(instance, "drive");

export const pathOf = ({ id, request }: Item) => (request ? `/approvals/${id}` : `/instances/${id}`);

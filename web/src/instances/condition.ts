import type { Instance } from "../api/types";

export interface Condition {
  label: string;
  tone: "attention" | "failed" | "busy" | "ready" | "ended";
}

const BY_STATUS: Record<Exclude<Instance["status"], "running">, Condition> = {
  starting: { label: "Starting", tone: "busy" },
  unreachable: { label: "Unreachable", tone: "failed" },
  stopped: { label: "Stopped", tone: "ended" },
  error: { label: "Failed", tone: "failed" },
};

const BY_STATE: Record<Instance["state"], Condition> = {
  pending_approval: { label: "Needs approval", tone: "attention" },
  waiting_input: { label: "Needs an answer", tone: "attention" },
  working: { label: "Working", tone: "busy" },
  idle: { label: "Idle", tone: "ready" },
  unknown: { label: "Running", tone: "ready" },
};

/** Status and state as one phrase. A state means something only while the instance runs. */
export const conditionOf = ({ status, state }: Instance) =>
  status === "running" ? BY_STATE[state] : BY_STATUS[status];

export const isLive = ({ status }: Instance) => status !== "stopped" && status !== "error";

/** Newest first. The order ignores state, so that rows don't jump as agents work. */
export const newestFirst = (instances: Instance[]) =>
  instances.toSorted((a, b) => Date.parse(b.created_at) - Date.parse(a.created_at));

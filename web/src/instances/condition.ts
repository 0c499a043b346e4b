import type { Instance } from "../api/types";
import { may } from "../sharing/rights";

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
export function conditionOf({ status, state, last_turn, capped }: Instance): Condition {
  if (status !== "running") return BY_STATUS[status];
  if (capped) return { label: "Capped", tone: "failed" };
  const atRest = state === "idle" || state === "waiting_input";
  return atRest && last_turn?.outcome === "failed" ? { label: "Turn failed", tone: "failed" } : BY_STATE[state];
}

export const isLive = ({ status }: Instance) => status !== "stopped" && status !== "error";

/** An agent on another machine has its terminal there. */
export const hasTerminal = (instance: Instance) => instance.location === "hosted" && may(instance, "view");

export const takesInput = (instance: Instance) => hasTerminal(instance) && may(instance, "drive") && !instance.capped;

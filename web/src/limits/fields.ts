import type { Limits, Quota } from "../api/types";
import { formatUsd } from "../usage/figures";

export interface LimitField {
  key: keyof Limits;
  label: string;
  /** What people enter it in, and how many of the API's units that is. */
  unit: "" | "MB" | "minutes" | "hours" | "USD";
  scale: number;
  hint: string;
  needsCgroups?: boolean;
  taken?(quota: Quota): number | null;
}

export const FIELDS: LimitField[] = [
  {
    key: "instances",
    label: "Live instances",
    unit: "",
    scale: 1,
    hint: "One more is refused.",
    taken: (it) => it.instances,
  },
  { key: "idle_stop_seconds", label: "Idle stop", unit: "minutes", scale: 60, hint: "With no work and no typing." },
  { key: "memory_mb", label: "Memory", unit: "MB", scale: 1, hint: "For all instances together.", needsCgroups: true },
  { key: "processes", label: "Processes", unit: "", scale: 1, hint: "Threads count too.", needsCgroups: true },
  {
    key: "instance_work_seconds",
    label: "Instance time",
    unit: "minutes",
    scale: 60,
    hint: "While its agent works.",
  },
  { key: "instance_spend_usd", label: "Instance spend", unit: "USD", scale: 1, hint: "By the estimate." },
  {
    key: "monthly_work_seconds",
    label: "Monthly time",
    unit: "hours",
    scale: 3600,
    hint: "A calendar month, in UTC.",
    taken: (it) => it.monthly_work_seconds,
  },
  {
    key: "monthly_spend_usd",
    label: "Monthly spend",
    unit: "USD",
    scale: 1,
    hint: "A model with no price counts as nothing.",
    taken: (it) => it.monthly_spend_usd,
  },
  {
    key: "disk_warning_mb",
    label: "Disk warning",
    unit: "MB",
    scale: 1,
    hint: "The user is told. Nothing is refused.",
    taken: (it) => it.disk_mb,
  },
];

/** Enough decimals that a number of seconds comes back as it was. */
export const toText = ({ scale }: LimitField, value: number | null | undefined) =>
  value === null || value === undefined ? "" : `${Number((value / scale).toFixed(5))}`;

export function fromText({ scale, unit }: LimitField, text: string): number | null {
  if (text.trim() === "") return null;
  return unit === "USD" ? Number(text) : Math.round(Number(text) * scale);
}

export function formatAmount({ scale, unit }: LimitField, value: number): string {
  if (unit === "USD") return formatUsd(value);
  const short = { "": "", MB: " MB", minutes: " min", hours: " h" }[unit];
  return (value / scale).toLocaleString("en", { maximumFractionDigits: 2 }) + short;
}

/** Such as "$4.20 of $50.00", or only the side that is known. */
export function standing(field: LimitField, quota: Quota): string {
  const sides = [field.taken?.(quota), quota.limits[field.key]].filter((side) => typeof side === "number");
  return sides.map((side) => formatAmount(field, side)).join(" of ");
}

export function isReached(field: LimitField, quota: Quota): boolean {
  return (field.taken?.(quota) ?? -1) >= (quota.limits[field.key] ?? Number.POSITIVE_INFINITY);
}

import type { components } from "../api/schema.gen";

type Schemas = components["schemas"];

export type Choices = Schemas["Choices"];
export type Mode = Schemas["Mode"];
export type Preview = Schemas["Preview"];
export type Role = Schemas["Role"];
export type SessionType = Schemas["SessionType"];
export type ToolLimits = Schemas["ToolLimits"];

export const MODES: Record<Mode, string> = {
  prompted: "Asks before anything but reading",
  bypass: "Asks only where a rule says so",
  restricted: "Runs no tools",
};

/** The types that name no agent. The others are for config files and the API. */
export const SESSION_TYPES: Partial<Record<SessionType, string>> = {
  standard: "Standard",
  worker: "Worker: asks no questions",
  voice: "Voice: answers aloud",
};

export function describeTools({ allowed, denied }: ToolLimits): string {
  const only = allowed && (allowed.length > 0 ? `Only ${allowed.join(", ")}` : "No tools");
  const never = denied.length > 0 && `${only ? "never" : "Never"} ${denied.join(", ")}`;
  return [only, never].filter(Boolean).join("; ") || "All tools";
}

import type { Instance } from "../api/types";
import { Icon } from "../ui/Icon";
import { formatUsd } from "../usage/figures";
import { conditionOf } from "./condition";

export function ConditionBadge({ instance }: { instance: Instance }) {
  const { label, tone } = conditionOf(instance);
  // A dot would claim a state that nothing tracks.
  const isUntracked = instance.status === "running" && !instance.capabilities.state_tracking;
  return (
    <span className="condition" data-tone={isUntracked ? "untracked" : tone}>
      {label}
    </span>
  );
}

export function AgentBadge({ instance: { agent_display_name, login } }: { instance: Instance }) {
  return <span className="tag clipped">{login ? `${agent_display_name} login` : agent_display_name}</span>;
}

export function TodoBadge({ instance: { todos } }: { instance: Instance }) {
  if (!todos?.total) return null;
  return (
    <span className="fact" title="Todos done">
      <span className="meter">
        <span style={{ width: `${(100 * todos.completed) / todos.total}%` }} />
      </span>
      {`${todos.completed}/${todos.total}`}
      <span className="visually-hidden"> todos done</span>
    </span>
  );
}

export function CostBadge({ instance: { cost } }: { instance: Instance }) {
  if (!cost) return null;
  return (
    <span
      className="fact"
      title={cost.complete ? "Estimated cost" : "Estimated cost, without models that have no price"}
    >
      {formatUsd(cost.estimated_usd) + (cost.complete ? "" : "+")}
    </span>
  );
}

const GATES: Record<Instance["gate"], [label: string, meaning: string]> = {
  enforced: ["Gate enforced", "Each tool call waits for a decision."],
  native: ["Agent’s own prompts", "The agent asks in its terminal. AgentWire does not hold its tool calls."],
  unverified: ["Gate unverified", "It is not proven that tool calls wait for a decision."],
  none: ["No gate", "What runs here is not held for approval."],
};

export function GateBadge({ gate }: Pick<Instance, "gate">) {
  const [label, meaning] = GATES[gate];
  return (
    <span className="gate" data-gate={gate} title={meaning}>
      <Icon name="shield" />
      {label}
    </span>
  );
}

export function SelfReportedBadge({ instance }: { instance: Instance }) {
  if (!instance.self_reported) return null;
  return (
    <span className="tag" title="It runs on another machine. What shows here is that machine’s word.">
      self-reported
    </span>
  );
}

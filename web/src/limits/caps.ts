import type { Instance } from "../api/types";

const CAPS: Record<NonNullable<Instance["capped"]>, string> = {
  instance_work_seconds: "This instance has reached its time cap.",
  instance_spend_usd: "This instance has reached its spend cap.",
  monthly_work_seconds: "The time cap for this month is reached.",
  monthly_spend_usd: "The spend cap for this month is reached.",
};

export const capNote = ({ capped }: Instance) =>
  capped && `${CAPS[capped]} The agent takes no prompt, key or tool call until an admin raises it. Its files are safe.`;

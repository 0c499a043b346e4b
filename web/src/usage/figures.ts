import type { UsageTotal } from "../api/types";
import { plural } from "../lib/format";

export const TOKEN_KINDS = [
  ["input", "Input"],
  ["output", "Output"],
  ["cache_read", "Cache read"],
  ["cache_write", "Cache write"],
] as const;

export const formatCount = (count: number) => count.toLocaleString("en");

/** To the cent, but a small amount keeps two digits and never reads as free. */
export const formatUsd = (usd: number) =>
  usd.toLocaleString("en", {
    style: "currency",
    currency: "USD",
    ...(usd > 0 && usd < 0.1 && { maximumSignificantDigits: 2 }),
  });

export const formatCost = ({ estimated_cost_usd: usd }: UsageTotal) => (usd === null ? "No price" : formatUsd(usd));

/** What an estimate leaves out, if it has only a part. */
export const omission = ({ estimated_cost_usd, unpriced_responses }: UsageTotal) =>
  estimated_cost_usd !== null && unpriced_responses > 0 ? `+ ${plural(unpriced_responses, "unpriced response")}` : "";

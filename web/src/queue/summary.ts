import type { Instance } from "../api/types";

/** Two lines of a row. */
const SUMMARY_LENGTH = 240;
/** Of a long message, only this much is looked at. */
const READ_LENGTH = 2000;
/** Code blocks, tables, headings, quotes and bullets at the start of a line; bold and code marks anywhere. */
const MARKDOWN_MARKS = /^ {0,8}(```[\s\S]*?```|\|.*|#{1,6} |> |[-*] )|\*\*|`/gm;

/** The one thing to know of an instance, as a line of plain text. */
export function summaryOf({ status_message, state, todos, last_turn }: Instance): string {
  const busy = state === "working" || state === "pending_approval";
  const text = status_message ?? (busy ? todos?.current : null) ?? last_turn?.message ?? "";
  // The question comes last in a message.
  const part = state === "waiting_input" ? (text.trim().split("\n\n").at(-1) ?? "") : text;
  return part.slice(0, READ_LENGTH).replace(MARKDOWN_MARKS, "").replace(/\s+/g, " ").trim().slice(0, SUMMARY_LENGTH);
}

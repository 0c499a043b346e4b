import type { PermissionRequest } from "../api/types";
import { lineDiff } from "./diff";

export interface Detail {
  key: string;
  label: string;
  text: string;
  look: "code" | "removed" | "added" | "diff" | "aside";
}

const HEADLINES = new Map([
  ["Bash", "Run a command"],
  ["Write", "Write a file"],
  ["Edit", "Edit a file"],
  ["Read", "Read a file"],
  ["Glob", "List files"],
  ["Grep", "Search in files"],
  ["WebFetch", "Fetch a web page"],
  ["WebSearch", "Search the web"],
  ["Task", "Start a subagent"],
  ["TodoWrite", "Update the todo list"],
  ["AskUserQuestion", "Ask you a question"],
  ["ExitPlanMode", "Carry out a plan"],
  ["Tool", "Use a tool"],
]);

export const headline = (operation: string) => HEADLINES.get(operation) ?? operation;

/** In the order in which they are shown. */
const KNOWN_DETAILS: Omit<Detail, "text">[] = [
  { key: "command", label: "Command", look: "code" },
  { key: "file_path", label: "File", look: "code" },
  { key: "url", label: "Address", look: "code" },
  { key: "old_string", label: "Old text", look: "removed" },
  { key: "new_string", label: "New text", look: "added" },
  { key: "patch", label: "Patch", look: "diff" },
  { key: "content", label: "New content of the whole file", look: "added" },
  { key: "plan", label: "Plan", look: "code" },
  { key: "description", label: "Described by the requester as", look: "aside" },
];

const CHANGE = { key: "new_string", label: "Change", look: "diff" } as const;

/** With more unknown keys than this, or a longer one, they are shown as one block of JSON that can be paged. */
const MOST_OTHER_KEYS = 6;
const LONGEST_KEY = 40;

const asText = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));

function describeChange(change: NonNullable<PermissionRequest["file_change"]>): Detail {
  const detail = { key: "file change", label: "Change" };
  if (change.kind === "edits" && change.diff) return { ...detail, look: "diff", text: change.diff };
  const text = {
    creates: "The file is new.",
    edits: "The file has this content already.",
    replaces: "It replaces a file that cannot be shown.",
  }[change.kind];
  return { ...detail, look: "aside", text };
}

/** The input, and before a `Write`'s content what that would do to the file. */
export function describeRequest({ details, answerable, file_change }: PermissionRequest): Detail[] {
  return describeDetails(details, answerable).flatMap((detail) =>
    file_change && detail.key === "content" ? [describeChange(file_change), detail] : [detail],
  );
}

/** Every part of the input, since a decision binds all of it. Questions that can be answered are shown apart. */
export function describeDetails(details: PermissionRequest["details"], answerable = false): Detail[] {
  const { old_string: before, new_string: after } = details;
  const isEdit = typeof before === "string" && typeof after === "string";
  const known = KNOWN_DETAILS.filter(({ key }) => key in details).flatMap((detail): Detail[] => {
    if (isEdit && detail.key === "old_string") return [];
    if (isEdit && detail.key === "new_string") return [{ ...CHANGE, text: lineDiff(before, after) }];
    return [{ ...detail, text: asText(details[detail.key]) }];
  });
  const shown = [...KNOWN_DETAILS.map(({ key }) => key), ...(answerable ? ["questions"] : [])];
  const others = Object.entries(details).filter(([key]) => !shown.includes(key));
  if (others.length > MOST_OTHER_KEYS || others.some(([key]) => key.length > LONGEST_KEY)) {
    return [...known, { key: "", label: "Other input", look: "code", text: asText(Object.fromEntries(others)) }];
  }
  return [...known, ...others.map(([key, value]): Detail => ({ key, label: key, look: "aside", text: asText(value) }))];
}

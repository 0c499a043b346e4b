import type { Matcher } from "../api/types";

interface Kind {
  name: string;
  /** The one text that a matcher of this kind has, if any. */
  field?: { label: string; hint: string };
}

export const KINDS: Record<Matcher["kind"], Kind> = {
  prefixes: {
    name: "Commands that start with",
    field: { label: "First words", hint: "One command a line, such as npm test. Any arguments may follow." },
  },
  command: {
    name: "One exact command line",
    field: { label: "Command line", hint: "The whole line, letter for letter." },
  },
  pattern: {
    name: "Commands that match a pattern",
    field: { label: "Regular expression", hint: "Case is ignored. To allow, it must match a whole command." },
  },
  path: {
    name: "Files",
    field: { label: "Path", hint: "/a is absolute, ~/a in the home, ./a in the worktree, and *.pem at any depth." },
  },
  worktree_edits: { name: "Edits in the worktree" },
  tool: { name: "Every call of a tool", field: { label: "Tool", hint: "Such as WebSearch or mcp__github__*." } },
  host: { name: "Fetching from a host", field: { label: "Host", hint: "Such as *.example.com." } },
};

export type Access = Extract<Matcher, { kind: "path" }>["access"];

export function matcherOf(kind: Matcher["kind"], entered: string, access: Access): Matcher {
  const text = entered.trim();
  switch (kind) {
    case "prefixes":
      return { kind, prefixes: text.split(/\s*\n\s*/) };
    case "command":
      return { kind, command: text };
    case "pattern":
      // A space at either end may be meant.
      return { kind, pattern: entered };
    case "path":
      return { kind, glob: text, access };
    case "worktree_edits":
      return { kind };
    case "tool":
      return { kind, name: text };
    case "host":
      return { kind, host: text };
  }
}

export function textOf(matcher: Matcher): string {
  const [, text = ""] = Object.entries(matcher).find(([key]) => key !== "kind" && key !== "access") ?? [];
  return [text].flat().join("\n");
}

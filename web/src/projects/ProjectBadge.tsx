import type { Project } from "../api/types";

function describe({ status, trusted }: Project): [tone: string, words: string] {
  if (status === "cloning") return ["busy", "Cloning"];
  if (status === "error") return ["failed", "Clone failed"];
  return trusted ? ["ready", "Trusted"] : ["ended", "Not trusted"];
}

export function ProjectBadge({ project }: { project: Project }) {
  const [tone, words] = describe(project);
  return (
    <span className="condition" data-tone={tone}>
      {words}
    </span>
  );
}

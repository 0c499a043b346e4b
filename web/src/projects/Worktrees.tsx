import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Project, Worktree } from "../api/types";
import { reload } from "../api/useChange";
import { plural } from "../lib/format";
import { useInstances } from "../live/store";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { formatBytes, worktreesList } from "./data";
import { RemoveButton } from "./RemoveButton";

export function Worktrees({ project }: { project: Project }) {
  const instances = useInstances()?.filter(({ project_id }) => project_id === project.id);
  const worktrees = useQuery({
    queryKey: [worktreesList(project.id)],
    queryFn: () => unwrap(api.GET("/api/projects/{id}/worktrees", byId(project.id))),
  });
  const remove = async (path: string, force: boolean) => {
    const params = { path: { id: project.id }, query: { path, force } };
    await unwrap(api.DELETE("/api/projects/{id}/worktrees", { params }));
    await reload(worktreesList(project.id));
  };
  const row = (worktree: Worktree) => {
    const { path, branch, main, missing } = worktree;
    const title = (
      <>
        <span className="mono breakable">{branch ?? "No branch"}</span>
        {main && <span className="tag">main checkout</span>}
        {(missing || worktree.problem) && <span className="tag tag-warning">{missing ? "missing" : "damaged"}</span>}
      </>
    );
    const detail = (
      <>
        {summary(worktree)}
        <span className="cluster">
          {instances
            ?.filter((instance) => instance.path === path)
            .map(({ id, name }) => (
              <Link key={id} href={`/instances/${id}`}>
                {name}
              </Link>
            ))}
        </span>
      </>
    );
    const here = new URLSearchParams({ project: project.id, worktree: path });
    return (
      <Row key={path} title={title} detail={detail}>
        {!missing && (
          <Link href={`/instances/new?${here}`} className="button button-quiet">
            Work here
          </Link>
        )}
        {!main && (
          <RemoveButton
            verb="Remove"
            title={`Remove the worktree of ${branch ?? "no branch"}?`}
            {...{ project, path }}
            remove={(force) => remove(path, force)}
          />
        )}
      </Row>
    );
  };
  return (
    <Section title="Worktrees" about="As git has them now. They stay when their instances are deleted.">
      <Loaded query={worktrees}>
        {({ items }) => (
          <ul className="rows" aria-label="Worktrees">
            {items.map(row)}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

function summary({ disk_bytes, uncommitted, unpushed }: Worktree): string {
  const work = [
    uncommitted.count > 0 && plural(uncommitted.count, "uncommitted file"),
    unpushed.count > 0 && plural(unpushed.count, "unpushed commit"),
  ];
  return [formatBytes(disk_bytes), ...work.filter(Boolean)].join(" · ");
}

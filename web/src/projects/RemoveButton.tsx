import { useMutation, useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Project, Worktree } from "../api/types";
import { Revealed } from "../approvals/ExactText";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { ErrorNotice } from "../ui/Notice";
import { Loading } from "../ui/States";

interface Removal {
  verb: string;
  project: Project;
  /** One worktree. Without it, the whole project goes. */
  path?: string;
  remove(force: boolean): Promise<unknown>;
}

/** Lists what would go, as it is at that moment, and forces only what the person has been shown. */
export function RemoveButton({ title, ...removal }: Removal & { title: string }) {
  return (
    <DialogButton tone="quiet" title={title} content={(close) => <Confirm {...removal} close={close} />}>
      {removal.verb}
    </DialogButton>
  );
}

const isAtRisk = ({ instances, uncommitted, unpushed, problem }: Worktree) =>
  instances.length + uncommitted.count + unpushed.count > 0 || problem !== null;

function Confirm({ verb, project, path, remove, close }: Removal & { close(): void }) {
  const inspection = useQuery({
    queryKey: ["removal", project.id, path],
    queryFn: () => unwrap(api.GET("/api/projects/{id}/worktrees", byId(project.id))),
    enabled: project.status === "ready",
    gcTime: 0,
  });
  const action = useMutation({ mutationFn: remove, onSuccess: close, onError: () => inspection.refetch() });
  const goes = (worktree: Worktree) => path === undefined || `${worktree.path}/`.startsWith(`${path}/`);
  const going = inspection.data?.items.filter(goes) ?? [];
  const force = going.some(isAtRisk) || inspection.isError;
  if (inspection.isLoading) return <Loading />;
  return (
    <div className="form">
      <p className="muted">
        {path ? "Its files go, and its branch stays." : "Its files, branches and instances go for good."}
        {!force && " No uncommitted or unpushed work is there."}
      </p>
      <ErrorNotice error={inspection.error} />
      {going.map((worktree) => (
        <Losses key={worktree.path} worktree={worktree} isNamed={worktree.path !== path} />
      ))}
      <DialogActions error={action.error} close={close}>
        <Button tone="danger" busy={action.isPending} onClick={() => action.mutate(force)}>
          {force ? `${verb} anyway` : verb}
        </Button>
      </DialogActions>
    </div>
  );
}

function Losses({ worktree, isNamed }: { worktree: Worktree; isNamed: boolean }) {
  const all = (first: string[]) => ({ first, count: first.length });
  const lists = Object.entries({
    "Running, and would be stopped": all(worktree.instances),
    Uncommitted: worktree.uncommitted,
    Unpushed: worktree.unpushed,
    "Ignored by git": worktree.ignored,
    "Could not be inspected": all(worktree.problem ? [worktree.problem] : []),
  });
  return lists.map(
    ([title, { first, count }]) =>
      count > 0 && (
        <div key={title} className="losses">
          <h3>
            {title}
            {isNamed && <span className="hint"> in {worktree.branch ?? worktree.path}</span>}
          </h3>
          <ul className="mono">
            {first.map((line) => (
              <li key={line}>
                <Revealed text={line} />
              </li>
            ))}
            {count > first.length && <li className="muted">and {count - first.length} more</li>}
          </ul>
        </div>
      ),
  );
}

import { useId } from "react";
import type { NewInstance } from "../api/types";
import { useProjects } from "../live/store";
import { Input, Select, VERBATIM } from "../ui/Form";
import { useBranches } from "./data";

type Site = Pick<NewInstance, "project_id" | "branch" | "base" | "worktree">;

interface SiteProps {
  site: Site;
  onChange(change: Site): void;
}

/** What a link from a project's page has chosen. */
export function siteInAddress(): Site {
  const query = new URLSearchParams(location.search);
  return { project_id: query.get("project") ?? undefined, worktree: query.get("worktree") ?? undefined };
}

/** Where a new instance will work. */
export function SiteFields({ site, onChange }: SiteProps) {
  const projects = useProjects()?.filter(({ status }) => status === "ready");
  if (!projects?.length) return null;
  const choose = (id: string) =>
    onChange({ project_id: id || undefined, branch: undefined, base: undefined, worktree: undefined });
  return (
    <>
      <Select
        label="Project"
        required={false}
        value={site.project_id ?? ""}
        onChange={({ target }) => choose(target.value)}
        hint={site.worktree && <span className="mono breakable">In {site.worktree}</span>}
      >
        <option value="">None: a scratch directory</option>
        {projects.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </Select>
      {site.project_id && !site.worktree && <BranchFields project={site.project_id} {...{ site, onChange }} />}
    </>
  );
}

function BranchFields({ project, site, onChange }: SiteProps & { project: string }) {
  const branches = useBranches(project).data;
  const list = useId();
  const setBranch = (name: string) => onChange(name ? { branch: name } : { branch: undefined, base: undefined });
  return (
    <div className="field-pair">
      <Input
        label="Branch"
        optional
        placeholder="fix-login"
        hint={site.branch ? "It gets a worktree of its own." : "Without one, it works in the main checkout."}
        value={site.branch ?? ""}
        onChange={({ target }) => setBranch(target.value)}
        {...VERBATIM}
      />
      <Input
        label="Base"
        optional
        list={list}
        disabled={!site.branch}
        placeholder={branches?.default_base}
        hint="A branch, tag or commit."
        value={site.base ?? ""}
        onChange={({ target }) => onChange({ base: target.value || undefined })}
        {...VERBATIM}
      />
      <datalist id={list}>
        {branches?.names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}

import "./projects.css";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client";
import { idempotent } from "../api/idempotent";
import { unwrap } from "../api/problem";
import type { NewProject, Project } from "../api/types";
import { useProjects } from "../live/store";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { Choice, type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { Page } from "../ui/Page";
import { Blank, Loading } from "../ui/States";
import { sending } from "./data";
import { ProjectBadge } from "./ProjectBadge";

const SOURCES = { clone: "Clone", empty: "Start empty", bundle: "Upload" };
type Source = keyof typeof SOURCES;

const createProject = idempotent<NewProject, Project>((options) => unwrap(api.POST("/api/projects", options)));

export default function ProjectsPage() {
  const projects = useProjects()?.toSorted((a, b) => b.id.localeCompare(a.id));
  const add = (
    <DialogButton tone="primary" icon="plus" title="New project" content={(close) => <NewProjectForm close={close} />}>
      New project
    </DialogButton>
  );
  return (
    <Page title="Projects" action={add}>
      {!projects && <Loading />}
      {projects?.length === 0 && (
        <div className="panel">
          <Blank title="No projects yet">
            A project is a git repository in your home. Each instance can work on its own branch of it.
          </Blank>
        </div>
      )}
      {projects && projects.length > 0 && (
        <ul className="panel rows" aria-label="Projects">
          {projects.map((project) => (
            <li key={project.id}>
              <Link href={`/projects/${project.id}`} className="row project-row">
                <span className="row-text">
                  <strong className="clipped">{project.name}</strong>
                  <span className="hint mono clipped">{project.git_url ?? "No remote"}</span>
                </span>
                <ProjectBadge project={project} />
              </Link>
            </li>
          ))}
        </ul>
      )}
    </Page>
  );
}

const nameIn = (address: string) => /([^/:]+?)(\.git|\.bundle)?\/*$/.exec(address)?.[1] ?? "";

function NewProjectForm({ close }: { close(): void }) {
  const [, navigate] = useLocation();
  const [source, setSource] = useState<Source>("clone");
  const [bundle, setBundle] = useState<File>();
  const create = useMutation({
    mutationFn({ text }: Fields) {
      const git_url = text("url").trim() || undefined;
      const name = text("name").trim() || nameIn(git_url ?? bundle?.name ?? "");
      if (source !== "bundle" || !bundle) return createProject({ name, git_url });
      return unwrap(api.POST("/api/projects/bundle", { params: { query: { name } }, ...sending(bundle) }));
    },
    onSuccess: ({ id }) => navigate(`/projects/${id}`),
  });
  return (
    <Form onSubmit={create.mutate}>
      <fieldset className="choices choices-tiles" aria-label="Source">
        {(Object.keys(SOURCES) as Source[]).map((one) => (
          <Choice
            key={one}
            type="radio"
            name="source"
            label={SOURCES[one]}
            checked={one === source}
            onChange={() => setSource(one)}
          />
        ))}
      </fieldset>
      {source === "clone" && (
        <Input
          label="Address"
          name="url"
          className="input mono"
          placeholder="git@github.com:team/app.git"
          hint={
            <>
              HTTPS or SSH. A private repository needs your key or a token from{" "}
              <Link href="/settings/git">Settings</Link>.
            </>
          }
          {...VERBATIM}
        />
      )}
      {source === "bundle" && (
        <Input
          label="Bundle"
          type="file"
          onChange={({ target }) => setBundle(target.files?.[0])}
          hint={
            <>
              In your repository, run <code>git bundle create app.bundle --all</code>. It holds what is committed.
            </>
          }
        />
      )}
      <Input label="Name" name="name" optional={source !== "empty"} {...VERBATIM} />
      <DialogActions error={create.error} close={close}>
        <Button type="submit" tone="primary" busy={create.isPending}>
          {create.isPending && source === "bundle" ? "Uploading…" : "Create"}
        </Button>
      </DialogActions>
    </Form>
  );
}

import "./projects.css";
import { useMutation } from "@tanstack/react-query";
import { Link, useLocation } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Project } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { useProjects } from "../live/store";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { Icon } from "../ui/Icon";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";
import { Page, Row, Section } from "../ui/Page";
import { Blank, Loading } from "../ui/States";
import { branchesList, worktreesList } from "./data";
import { RemoveButton } from "./RemoveButton";
import { Trust } from "./Trust";
import { Worktrees } from "./Worktrees";

export default function ProjectPage({ id }: { id: string }) {
  const projects = useProjects();
  const project = projects?.find((one) => one.id === id);
  if (!project) {
    return (
      <Page title="Project">
        {projects ? <Blank title="Not available">There is no such project.</Blank> : <Loading />}
      </Page>
    );
  }
  const isReady = project.status === "ready";
  const start = (
    <Link href={`/instances/new?project=${id}`} className="button button-primary">
      <Icon name="plus" />
      New instance
    </Link>
  );
  return (
    <Page title={project.name} action={isReady && start}>
      {project.status === "cloning" && <Cloning project={project} />}
      {project.status === "error" && <Failed project={project} />}
      {isReady && <Worktrees project={project} />}
      {isReady && <Trust project={project} />}
      <Repository project={project} />
    </Page>
  );
}

function Cloning({ project: { progress } }: { project: Project }) {
  return (
    <label className="panel padded clone-progress">
      <span>{progress ? `${progress.phase}: ${progress.percent}%` : "Connecting…"}</span>
      <progress max={100} value={progress?.percent} />
      <span className="hint">The clone goes on if you leave this page.</span>
    </label>
  );
}

function Failed({ project }: { project: Project }) {
  const retry = useMutation({ mutationFn: () => unwrap(api.POST("/api/projects/{id}/retry", byId(project.id))) });
  return (
    <Notice tone="error">
      <p>
        <ServerText text={retry.error?.message ?? project.status_message ?? ""} />
      </p>
      {project.git_url && (
        <div className="cluster">
          <Button icon="restart" busy={retry.isPending} onClick={() => retry.mutate()}>
            Try again
          </Button>
          <Link href="/settings/git">Your SSH key and tokens</Link>
        </div>
      )}
    </Notice>
  );
}

function Repository({ project }: { project: Project }) {
  const { id, git_url, status } = project;
  const [, navigate] = useLocation();
  const fetching = useChange(branchesList(id), async () => {
    await unwrap(api.POST("/api/projects/{id}/fetch", byId(id)));
    await reload(worktreesList(id));
  });
  const remove = async (force: boolean) => {
    await unwrap(api.DELETE("/api/projects/{id}", { params: { path: { id }, query: { force } } }));
    navigate("/projects", { replace: true });
  };
  return (
    <Section title="Repository" about="New branches start from what was last fetched.">
      <ul className="rows">
        <Row title="Remote" detail={<span className="mono breakable">{git_url ?? "None yet. A push needs one."}</span>}>
          {status === "ready" && git_url && (
            <Button tone="quiet" busy={fetching.isPending} onClick={() => fetching.mutate(undefined)}>
              {fetching.isSuccess ? "Fetched" : "Fetch"}
            </Button>
          )}
          {status !== "cloning" && (
            <DialogButton
              tone="quiet"
              title="Set the remote"
              content={(close) => <RemoteForm {...{ project, close }} />}
            >
              {git_url ? "Change" : "Set"}
            </DialogButton>
          )}
        </Row>
        <Row title="Delete the project" detail="With its branches, worktrees and instances. The remote stays as it is.">
          <RemoveButton verb="Delete" title={`Delete ${project.name}?`} project={project} remove={remove} />
        </Row>
      </ul>
      <ErrorNotice error={fetching.error} />
    </Section>
  );
}

function RemoteForm({ project, close }: { project: Project; close(): void }) {
  const save = useMutation({
    mutationFn: ({ text }: Fields) =>
      unwrap(api.PUT("/api/projects/{id}/remote", { ...byId(project.id), body: { git_url: text("url") } })),
    onSuccess: close,
  });
  return (
    <Form onSubmit={save.mutate}>
      <Input label="Address" name="url" className="input mono" defaultValue={project.git_url ?? ""} {...VERBATIM} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

import "./projects.css";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { Button } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { Form, VERBATIM } from "../ui/Form";
import { ErrorNotice } from "../ui/Notice";
import { Row } from "../ui/Page";
import { downloadFile } from "./transfer";

/** What can be done with the place where an instance works. */
export function WorktreeMenu({ instance }: { instance: Instance }) {
  return (
    <DialogButton
      icon="branch"
      title={instance.project_id ? "Worktree" : "Directory"}
      content={(close) => <Menu {...{ instance, close }} />}
    >
      <span className="wide-only">{instance.project_id ? "Worktree" : "Directory"}</span>
    </DialogButton>
  );
}

function Menu({ instance, close }: { instance: Instance; close(): void }) {
  const { id, project_id, capabilities } = instance;
  const [, navigate] = useLocation();
  const [isSure, setSure] = useState(false);
  const act = useMutation({
    mutationFn: (action: "shell" | "fork" | "recreate") =>
      unwrap<Instance>(api.POST(`/api/instances/{id}/${action}`, byId(id))),
    onSuccess(next) {
      close();
      if (next.id !== id) navigate(`/instances/${next.id}`);
    },
  });
  const download = useMutation({ mutationFn: (path: string) => downloadFile(id, path) });
  const action = (name: Parameters<typeof act.mutate>[0], label: ReactNode, tone?: "danger") => (
    <Button tone={tone} busy={act.isPending} onClick={() => act.mutate(name)}>
      {label}
    </Button>
  );
  const forked = capabilities.fork ? "these files and this conversation" : "these files";
  const kept = project_id ? "left in this worktree, and committed to its branch if it can be" : "left in its directory";
  return (
    <div className="form">
      <p className="hint mono breakable">{instance.path}</p>
      <ul className="panel rows">
        <Row title="Shell" detail="A plain shell in the same directory.">
          {action("shell", "Open a shell")}
        </Row>
        <Row title="Fork" detail={`Another instance, with a copy of ${forked}.`}>
          {action("fork", "Fork")}
        </Row>
        <Row title="Recreate" detail={`Start afresh, in a new conversation. The work so far is ${kept}.`}>
          {isSure ? (
            action("recreate", "Stop and recreate", "danger")
          ) : (
            <Button onClick={() => setSure(true)}>Recreate</Button>
          )}
        </Row>
      </ul>
      <Form className="download" onSubmit={({ text }) => download.mutate(text("path").trim())}>
        <input
          className="input mono"
          name="path"
          aria-label="File to download"
          placeholder="path/to/file"
          required
          {...VERBATIM}
        />
        <Button type="submit" icon="download" busy={download.isPending}>
          Download
        </Button>
      </Form>
      <ErrorNotice error={act.error ?? download.error} />
      <div className="dialog-actions">
        {project_id && (
          <Link href={`/projects/${project_id}`} className="button button-quiet">
            Go to the project
          </Link>
        )}
        <Button onClick={close}>Close</Button>
      </div>
    </div>
  );
}

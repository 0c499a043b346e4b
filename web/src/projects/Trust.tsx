import { useMutation, useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Finding, Project } from "../api/types";
import { ExactText, Revealed } from "../approvals/ExactText";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";

const KINDS: Record<Finding["kind"], string> = {
  script: "Script",
  hook: "Hook",
  mcp_server: "MCP server",
  plugin: "Plugin",
  environment: "Environment",
  setting: "Setting",
};

const decide = (id: string, trusted: boolean, digest?: string) =>
  unwrap(api.PUT("/api/projects/{id}/trust", { ...byId(id), body: { trusted, digest } }));

export function Trust({ project }: { project: Project }) {
  const detail = project.trusted
    ? "Its set-up script runs, and agents may load its hooks, MCP servers and environment."
    : "Agents read its instructions, and load nothing else of it.";
  return (
    <Section title="Trust" about="A repository can bring code that runs without asking. It does only if you trust it.">
      <ul className="rows">
        <Row title={project.trusted ? "Trusted" : "Not trusted"} detail={detail}>
          <DialogButton
            tone="quiet"
            title={`What ${project.name} would load`}
            content={(close) => <Review {...{ project, close }} />}
          >
            Review
          </DialogButton>
          {project.trusted && (
            <ConfirmButton
              tone="quiet"
              title={`Stop trusting ${project.name}?`}
              consequence="Instances that are running keep what they have loaded until they restart."
              verb="Stop trusting"
              run={() => decide(project.id, false)}
            >
              Stop trusting
            </ConfirmButton>
          )}
        </Row>
      </ul>
    </Section>
  );
}

function Review({ project, close }: { project: Project; close(): void }) {
  const review = useQuery({
    queryKey: ["trust", project.id],
    queryFn: () => unwrap(api.GET("/api/projects/{id}/trust", byId(project.id))),
    // The digest must be that of what the person has read.
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const trust = useMutation({
    mutationFn: (digest: string) => decide(project.id, true, digest),
    onSuccess: close,
    onError: () => review.refetch(),
  });
  return (
    <Loaded query={review}>
      {({ findings, digest }) => (
        <div className="form trust-review">
          <p className="muted">
            {findings.length === 0 && "It has no scripts, hooks, MCP servers or settings today. "}
            Trust also covers its other branches, and whatever is committed later.
          </p>
          {findings.map(({ kind, file, name, content }) => (
            <div key={[file, name, content].join()} className="finding">
              <div className="row-title">
                <span className="tag">{KINDS[kind]}</span>
                <Revealed text={name ?? file} />
                {name && <span className="hint mono">{file}</span>}
              </div>
              <ExactText text={content} look="code" />
            </div>
          ))}
          <DialogActions error={trust.error} close={close}>
            {!project.trusted && (
              <Button tone="primary" busy={trust.isPending} onClick={() => trust.mutate(digest)}>
                Trust this project
              </Button>
            )}
          </DialogActions>
        </div>
      )}
    </Loaded>
  );
}

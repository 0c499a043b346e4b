import { useMutation, useQuery } from "@tanstack/react-query";
import { memo, useState } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { ChangedFile, ReviewComment } from "../api/types";
import { Revealed } from "../approvals/ExactText";
import { downloadFile } from "../projects/transfer";
import { Button, IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import { Lines } from "./Lines";

export const diffKey = (instanceId: string) => `diff-${instanceId}`;

export const fetchDiff = (id: string, query: { base?: string; path?: string }) =>
  unwrap(api.GET("/api/instances/{id}/diff", { params: { path: { id }, query } }));

export function Counts({ additions, deletions }: Pick<ChangedFile, "additions" | "deletions">) {
  return (
    <span className="diff-counts mono">
      <ins>+{additions.toLocaleString("en")}</ins> <del>−{deletions.toLocaleString("en")}</del>
    </span>
  );
}

interface FileProps {
  instanceId: string;
  base: string | undefined;
  file: ChangedFile;
  /** Only the owner downloads. */
  isOwn: boolean;
  comments: ReviewComment[];
}

export const FileDiff = memo((props: FileProps) => {
  const { instanceId, file } = props;
  const [isOpen, setOpen] = useState(true);
  const download = useMutation({ mutationFn: () => downloadFile(instanceId, file.path) });
  return (
    <section className="diff-file" aria-label={file.path}>
      <header>
        <button type="button" className="diff-name mono" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          <Icon name={isOpen ? "up" : "down"} />
          <span>
            <Revealed text={file.old_path ? `${file.old_path} → ${file.path}` : file.path} />
          </span>
        </button>
        {file.status !== "modified" && <span className="tag">{file.status === "added" ? "new" : file.status}</span>}
        {!file.binary && <Counts {...file} />}
        {props.isOwn && file.status !== "deleted" && (
          <IconButton icon="download" label={`Download ${file.path}`} onClick={() => download.mutate()} />
        )}
      </header>
      <ErrorNotice error={download.error} />
      {isOpen && (file.patch === null ? <LargeFile {...props} /> : <Content {...props} patch={file.patch} />)}
    </section>
  );
});

function Content({ file, patch, comments }: FileProps & { patch: string }) {
  if (file.binary) return <p className="diff-empty">Binary, or too large to read as text.</p>;
  if (patch === "") return <p className="diff-empty">No line has changed.</p>;
  return <Lines path={file.path} {...{ patch, comments }} />;
}

function LargeFile(props: FileProps) {
  const { instanceId, base, file } = props;
  const [isWanted, setWanted] = useState(false);
  const alone = useQuery({
    queryKey: [diffKey(instanceId), base, file.path],
    queryFn: () => fetchDiff(instanceId, { base, path: file.path }),
    enabled: isWanted,
    gcTime: 0,
  });
  const patch = alone.data?.files[0]?.patch;
  if (typeof patch === "string") return <Content {...props} patch={patch} />;
  if (alone.data)
    return <p className="diff-empty">Too large to show. {props.isOwn && "Download the file or the patch."}</p>;
  return (
    <div className="diff-empty">
      <ErrorNotice error={alone.error} />
      <Button busy={alone.isFetching} onClick={() => (isWanted ? alone.refetch() : setWanted(true))}>
        {alone.isFetching ? "Loading…" : "Show this large diff"}
      </Button>
    </div>
  );
}

import "./audit.css";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useMe } from "../account/session";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { AuditEvent, Person } from "../api/types";
import { baseUrl } from "../api/urls";
import { usePages } from "../api/usePages";
import { ExactText, Revealed } from "../approvals/ExactText";
import { downloadFrom } from "../lib/download";
import { formatDateTime } from "../lib/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ErrorNotice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/States";
import { type Filter, Filters } from "./Filters";
import { Retention } from "./Retention";

/** More than a row can show. */
const GIST_LENGTH = 200;

export default function AuditPage() {
  const isAdmin = useMe().data?.admin === true;
  const [filter, setFilter] = useState<Filter>({});
  const [seenEarlier, setSeenEarlier] = useState<Person[]>([]);
  const query = new URLSearchParams(filter).toString();
  const events = usePages(`audit?${query}`, ({ params }) =>
    api.GET("/api/audit", { params: { query: { ...params.query, ...filter } } }),
  );
  const seen = [...seenEarlier, ...(events.data ?? []).flatMap(({ instance }) => instance ?? [])];
  const exporting = useMutation({
    // The browser streams the file to disk by itself, so the call before it renews the cookie.
    async mutationFn(format: string) {
      await unwrap(api.GET("/api/me"));
      downloadFrom(`audit.${format}`, `${baseUrl}/api/audit?${new URLSearchParams({ ...filter, format })}`);
    },
  });
  const exports = (
    <div className="cluster">
      <Button onClick={() => exporting.mutate("csv")}>Export CSV</Button>
      <Button onClick={() => exporting.mutate("jsonl")}>Export JSON Lines</Button>
    </div>
  );
  const refilter = (next: Filter) => {
    setSeenEarlier(seen.filter(({ id }) => id === next.instance_id).slice(0, 1));
    setFilter(next);
    if (new URLSearchParams(next).toString() === query) void events.refetch();
  };

  const lead = isAdmin ? "What everyone on this server has done." : "What has happened in your account.";
  return (
    <Page title="Audit" lead={lead}>
      <Filters isAdmin={isAdmin} seenInstances={seen} onChange={refilter} />
      <div className="audit-tools">
        <Retention isAdmin={isAdmin} />
        {exports}
      </div>
      <ErrorNotice error={exporting.error} />
      <div className="panel">
        <PagedList query={events} label="Events" empty={query ? "No event matches." : "Nothing has happened yet."}>
          {(event) => <AuditRow key={event.id} event={event} />}
        </PagedList>
      </div>
    </Page>
  );
}

/** What an event is about, in a few words. */
function gist({ details, instance }: AuditEvent): string {
  const input = (details.details ?? {}) as Record<string, unknown>;
  const candidates = [input.command, input.file_path, input.url, details.operation, details.name, details.email];
  return (candidates.find((text) => typeof text === "string") ?? instance?.name ?? "").slice(0, GIST_LENGTH);
}

function AuditRow({ event }: { event: AuditEvent }) {
  const { at, action, actor, owner, instance, address, subject_id, details } = event;
  const [open, setOpen] = useState(false);
  const rule = typeof details.rule === "string" ? details.rule : "AgentWire";
  const facts = { owner: owner?.name, instance: instance?.name, address: address ?? undefined, subject_id, ...details };
  return (
    <li>
      <details className="audit" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <span className="mono">{action}</span>
          <span className="audit-gist clipped">
            <Revealed text={gist(event)} />
          </span>
          <span className="clipped">{actor?.name ?? <span className="muted">{rule}</span>}</span>
          <time className="hint" dateTime={at}>
            {formatDateTime(at)}
          </time>
          <Icon name="down" />
        </summary>
        {open && <ExactText look="code" text={JSON.stringify(facts, null, 2)} />}
      </details>
    </li>
  );
}

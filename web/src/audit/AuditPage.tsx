import "./audit.css";
import { useState } from "react";
import { useMe } from "../account/session";
import { api } from "../api/client";
import type { AuditEvent } from "../api/types";
import { usePages } from "../api/usePages";
import { ExactText } from "../approvals/ExactText";
import { formatDateTime } from "../lib/format";
import { Icon } from "../ui/Icon";
import { Page } from "../ui/Page";
import { PagedList } from "../ui/States";

export default function AuditPage() {
  const events = usePages("audit", (page) => api.GET("/api/audit", page));
  const lead = useMe().data?.admin ? "What everyone on this server has done." : "What has happened in your account.";
  return (
    <Page title="Audit" lead={lead}>
      <div className="panel">
        <PagedList query={events} label="Events" empty="Nothing has happened yet.">
          {(event) => <AuditRow key={event.id} event={event} />}
        </PagedList>
      </div>
    </Page>
  );
}

function AuditRow({ event: { at, action, actor, address, subject_id, details } }: { event: AuditEvent }) {
  const [open, setOpen] = useState(false);
  return (
    <li>
      <details className="audit" onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <span className="mono">{action}</span>
          <span className="audit-actor clipped">{actor?.name ?? <span className="muted">AgentWire</span>}</span>
          <time className="hint" dateTime={at}>
            {formatDateTime(at)}
          </time>
          <Icon name="down" />
        </summary>
        {open && <ExactText look="code" text={JSON.stringify({ subject_id, address, details }, null, 2)} />}
      </details>
    </li>
  );
}

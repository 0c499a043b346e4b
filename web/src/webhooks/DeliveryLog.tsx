import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import { reload } from "../api/useChange";
import { usePages } from "../api/usePages";
import { formatMoment, plural } from "../lib/format";
import type { DeliveryRecord } from "../notifications/TestButton";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { ErrorNotice, ServerText } from "../ui/Notice";
import { PagedList } from "../ui/States";
import { LIST } from "./WebhookForm";

/** Each has its body with it. */
const PAGE_ITEMS = 20;
const REFRESH_MS = 5000;

const LOOKS: Record<DeliveryRecord["status"], [tone: string, label: string]> = {
  delivered: ["ready", "Delivered"],
  pending: ["busy", "Queued"],
  failed: ["failed", "Failed"],
  skipped: ["ended", "Skipped"],
};

export const logOf = (webhookId: string) => `deliveries of ${webhookId}`;

export function DeliveryLog({ id }: { id: string }) {
  const log = usePages(logOf(id), ({ params: { query } }) =>
    api.GET("/api/webhooks/{id}/deliveries", { params: { path: { id }, query: { ...query, limit: PAGE_ITEMS } } }),
  );
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(logOf(id)), REFRESH_MS);
    return () => clearInterval(timer);
  }, [id]);
  return (
    <div className="deliveries">
      <PagedList query={log} label="Deliveries" empty="Nothing in the last seven days.">
        {(delivery) => <Entry key={delivery.id} delivery={delivery} webhookId={id} />}
      </PagedList>
    </div>
  );
}

function Entry({ delivery, webhookId }: { delivery: DeliveryRecord; webhookId: string }) {
  const { id, type, status, attempts, response_status, detail, body, created_at, next_attempt_at } = delivery;
  const [open, setOpen] = useState(false);
  const retry = useMutation({
    mutationFn: () => unwrap(api.POST("/api/deliveries/{id}/retry", byId(id))),
    onSettled: () => Promise.all([reload(LIST), reload(logOf(webhookId))]),
  });
  const [tone, label] = LOOKS[status];
  const facts = [
    plural(attempts, "attempt"),
    response_status && `status ${response_status}`,
    next_attempt_at && `next at ${formatMoment(next_attempt_at)}`,
  ];
  return (
    <li>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary>
          <span className="condition" data-tone={tone}>
            {status === "pending" && attempts > 0 ? "Retrying" : label}
          </span>
          <span className="mono clipped">{type}</span>
          <span className="hint">
            <Ago time={created_at} />
          </span>
        </summary>
        {open && (
          <div className="delivery">
            <p className="hint breakable">
              {facts.filter(Boolean).join(" · ")}
              <br />
              {detail && <ServerText text={detail} />}
            </p>
            {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do. */}
            {body && <pre tabIndex={0}>{JSON.stringify(JSON.parse(body), null, 2)}</pre>}
            <ErrorNotice error={retry.error} />
            <Button icon="restart" busy={retry.isPending} onClick={() => retry.mutate()}>
              Send again
            </Button>
          </div>
        )}
      </details>
    </li>
  );
}

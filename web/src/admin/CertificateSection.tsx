import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { serverNow } from "../lib/clock";
import { formatDate, formatDateTime } from "../lib/format";
import { Notice } from "../ui/Notice";
import { Row, Section } from "../ui/Page";

/** Shown only where the server gets its own certificate. */
export function CertificateSection() {
  const acme = useQuery({ queryKey: ["system"], queryFn: () => unwrap(api.GET("/api/system")) }).data?.acme;
  if (!acme) return null;
  const { domains, expires_at, next_attempt_at, failure } = acme;
  const standing = expires_at
    ? `${Date.parse(expires_at) < serverNow() ? "Expired" : "Expires"} ${formatDate(expires_at)}`
    : "None yet, so a self-signed one is served";
  const next = next_attempt_at ? `${failure ? "Next attempt" : "Renews"} ${formatDateTime(next_attempt_at)}` : "Asking";
  return (
    <Section title="Certificate" about="The server gets and renews it by itself. Push needs one that phones trust.">
      <ul className="rows">
        <Row title={domains.join(", ")} detail={`${standing} · ${next}`} />
      </ul>
      {failure && (
        <div className="panel-foot">
          <Notice tone="warning">The last attempt failed: {failure}</Notice>
        </div>
      )}
    </Section>
  );
}

import type { UseMutationResult } from "@tanstack/react-query";
import type { components } from "../api/schema.gen";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { ErrorNotice, Notice, ServerText } from "../ui/Notice";

export type DeliveryRecord = components["schemas"]["DeliveryRecord"];

/** A test of the destination whose id it is given. */
export type Test = UseMutationResult<DeliveryRecord, Error, string>;

export function TestButton({ test, id }: { test: Test; id: string }) {
  return (
    <Button tone="quiet" busy={test.isPending} onClick={() => test.mutate(id)}>
      {test.isPending && test.variables === id ? "Sending…" : "Send a test"}
    </Button>
  );
}

export function TestResult({ test: { data, error }, accepted }: { test: Test; accepted: string }) {
  if (!data) return <ErrorNotice error={error} />;
  if (data.status === "delivered") return <Notice tone="good">{accepted}</Notice>;
  if (data.status === "pending") return <Notice tone="info">The test is queued behind other messages.</Notice>;
  return (
    <Notice tone="error">
      The test failed. <ServerText text={data.detail ?? ""} />
    </Notice>
  );
}

/** How the latest attempt at a destination went. */
export function Health({
  of: { failure, delivered_at },
}: {
  of: { failure: string | null; delivered_at: string | null };
}) {
  if (failure) {
    return (
      <span className="breakable">
        <span className="tag tag-warning">Failing</span> <ServerText text={failure} />
      </span>
    );
  }
  if (!delivered_at) return "Nothing sent yet";
  return (
    <>
      Last sent <Ago time={delivered_at} />
    </>
  );
}

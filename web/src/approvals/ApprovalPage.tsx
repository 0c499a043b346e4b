import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import { requestKey, useInstances, usePending } from "../live/store";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/States";
import { ApprovalCard } from "./ApprovalCard";
import { DecisionForm } from "./DecisionForm";
import { Outcome } from "./Outcome";

export function ApprovalPage({ id }: { id: string }) {
  const pending = usePending();
  // The request may have been settled after this page fetched it and before the event stream began.
  const goneFromStream = useInstances() !== undefined && !pending.some((request) => request.id === id);
  const query = useQuery({
    queryKey: requestKey(id),
    queryFn: () => unwrap(api.GET("/api/permissions/{id}", byId(id))),
    refetchInterval: ({ state }) => goneFromStream && state.data?.status === "pending" && !state.error && 1000,
  });
  const next = pending.find((request) => request.id !== id);

  return (
    <Page title="Approval" narrow>
      <Loaded query={query}>
        {(request) => (
          <>
            <ApprovalCard request={request}>
              {request.status === "pending" ? <DecisionForm request={request} /> : <Outcome request={request} />}
            </ApprovalCard>
            {request.status !== "pending" && (
              <Link href={next ? `/approvals/${next.id}` : "/"} className="button button-plain button-large">
                {next ? "Next request" : "Go to your instances"}
              </Link>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

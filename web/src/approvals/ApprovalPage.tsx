import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { queryClient } from "../api/cache";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import { requestKey, useInstances, usePending } from "../live/store";
import { Page } from "../ui/Page";
import { Loaded } from "../ui/States";
import { ApprovalCard } from "./ApprovalCard";
import { DecisionForm } from "./DecisionForm";
import { Outcome } from "./Outcome";

const requestQuery = (id: string) => ({
  queryKey: requestKey(id),
  queryFn: () => unwrap(api.GET("/api/permissions/{id}", byId(id))),
});

/** Long enough to cover the first render, which would otherwise ask again. */
const FRESH_MS = 1_000;

/** On a page opened at a request's link, asks for the request without waiting to learn who is signed in. */
export function prefetchLinkedRequest() {
  const id = /\/approvals\/([\w-]+)$/.exec(location.pathname)?.[1];
  if (id) void queryClient.prefetchQuery(requestQuery(id));
}

/** No other page of the portal was here before, so no finger is on its way to one. */
const openedByLink = () =>
  performance.getEntriesByType("navigation")[0]?.name === location.href && !navigator.userActivation?.hasBeenActive;

export function ApprovalPage({ id }: { id: string }) {
  const pending = usePending();
  // The request may have been settled after this page fetched it and before the event stream began.
  const goneFromStream = useInstances() !== undefined && !pending.some((request) => request.id === id);
  const query = useQuery({
    ...requestQuery(id),
    staleTime: FRESH_MS,
    refetchInterval: ({ state }) => goneFromStream && state.data?.status === "pending" && !state.error && 1000,
  });
  const next = pending.find((request) => request.id !== id);

  return (
    <Page title="Approval" narrow>
      <Loaded query={query}>
        {(request) => (
          <>
            <ApprovalCard request={request}>
              {request.status === "pending" ? (
                <DecisionForm request={request} opensPage={openedByLink()} />
              ) : (
                <Outcome request={request} />
              )}
            </ApprovalCard>
            {request.status !== "pending" && (
              <Link href={next ? `/approvals/${next.id}` : "/"} className="button button-plain button-large">
                {next ? "Next request" : "Go to your queue"}
              </Link>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

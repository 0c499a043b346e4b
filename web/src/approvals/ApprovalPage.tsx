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
import { linkedRequest, onLeavingLink } from "./landing";
import { Outcome } from "./Outcome";

const requestQuery = (id: string) => ({
  queryKey: requestKey(id),
  queryFn: () => unwrap(api.GET("/api/permissions/{id}", byId(id))),
});

/** Long enough to cover the first render, which would otherwise ask again. */
const FRESH_MS = 1_000;

/** A script that took longer than this came over a slow link. */
const SLOW_START_MS = 500;

/** Prepares a page that was opened by a request's link. */
export function openLinkedRequest() {
  const id = linkedRequest();
  if (!id) return;
  // This takes the answer that is already on its way, which would be stale after a sign-in.
  void queryClient.prefetchQuery(requestQuery(id));
  // The fonts would come as slowly, and move Allow just as it is about to be pressed.
  document.documentElement.toggleAttribute("data-system-fonts", performance.now() > SLOW_START_MS);
  onLeavingLink(() => document.documentElement.removeAttribute("data-system-fonts"));
}

export function ApprovalPage({ id }: { id: string }) {
  const pending = usePending();
  // The request may have been settled after this page fetched it and before the event stream began.
  const goneFromStream = useInstances() !== undefined && !pending.some((request) => request.id === id);
  const query = useQuery({
    ...requestQuery(id),
    staleTime: FRESH_MS,
    refetchInterval: ({ state }) => goneFromStream && state.data?.status === "pending" && !state.error && 1000,
  });
  const next = pending.find((request) => request.id !== id && request.may_decide);

  return (
    <Page title="Approval" narrow>
      <Loaded query={query}>
        {(request) => (
          <>
            <ApprovalCard request={request}>
              {request.status === "pending" ? (
                <DecisionForm request={request} opensPage={linkedRequest() === id} />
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

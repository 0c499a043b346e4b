import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError, isRefusal, isRunnerPending } from "../api/problem";
import { Button } from "./Button";
import { ServerText } from "./Notice";

export function Loading() {
  return (
    <div className="loading" role="status">
      <span className="wire-pulse" />
      Loading
    </div>
  );
}

/** What stands in for content that is not there: an open circuit, why, and what to do. */
export function Blank({ title, children, action }: { title: string; children: ReactNode; action?: ReactNode }) {
  return (
    <div className="blank">
      <svg viewBox="0 0 132 32" width={132} height={32} aria-hidden="true">
        <path d="M2 24h41M89 24h41M52 21.5 79 6" />
        <circle cx="48" cy="24" r="4.5" />
        <circle cx="84" cy="24" r="4.5" className="blank-contact" />
      </svg>
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

interface Query<Data> {
  data: Data | undefined;
  error: Error | null;
  /** Why the last try failed, while more are to come. */
  failureReason?: Error | null;
  isFetching: boolean;
  refetch(): unknown;
}

/** Shows a query's data, or why there is none. Data that is merely stale stays up. */
export function Loaded<Data>({ query, children }: { query: Query<Data>; children(data: Data): ReactNode }) {
  if (query.data !== undefined) return children(query.data);
  if (isRunnerPending(query.failureReason)) {
    return (
      <div role="status">
        <Blank title="Waiting for your runner">
          <ServerText text={query.failureReason.message} /> This page loads by itself once it is up.
        </Blank>
      </div>
    );
  }
  if (!query.error) return <Loading />;
  const refused = isRefusal(query.error);
  const offline = !(query.error instanceof ApiError);
  const retry = (
    <Button icon="restart" busy={query.isFetching} onClick={() => query.refetch()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Blank
        title={refused ? "Not available" : offline ? "No connection" : "This didn’t load"}
        action={!refused && retry}
      >
        <ServerText text={query.error.message} />
      </Blank>
    </div>
  );
}

interface PagedListProps<Item> {
  query: UseInfiniteQueryResult<Item[]>;
  label: string;
  empty: string;
  children(item: Item): ReactNode;
}

export function PagedList<Item>({ query, label, empty, children }: PagedListProps<Item>) {
  return (
    <Loaded query={query}>
      {(items) => (
        <>
          {items.length === 0 ? (
            <p className="rows-empty">{empty}</p>
          ) : (
            <ul className="rows" aria-label={label}>
              {items.map(children)}
            </ul>
          )}
          <MoreButton query={query} />
        </>
      )}
    </Loaded>
  );
}

export function MoreButton({ query }: { query: UseInfiniteQueryResult }) {
  return (
    query.hasNextPage && (
      <Button tone="quiet" className="rows-more" busy={query.isFetching} onClick={() => query.fetchNextPage()}>
        {query.isFetchNextPageError ? "That didn’t load. Try again" : "Show more"}
      </Button>
    )
  );
}

import { useEffect, useRef } from "react";

/**
 * Refetches a query when `signal` changes. A fetch that is under way is never cancelled, so a busy agent cannot starve
 * a slow connection: one more follows it.
 */
export function useRefetchOn(signal: unknown, { isFetching, refetch }: { isFetching: boolean; refetch(): unknown }) {
  const fetchedFor = useRef(signal);
  useEffect(() => {
    if (isFetching || fetchedFor.current === signal) return;
    fetchedFor.current = signal;
    refetch();
  }, [signal, isFetching, refetch]);
}

import { useInfiniteQuery } from "@tanstack/react-query";
import { unwrap } from "./problem";

interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}

type FetchPage<Item> = (options: {
  params: { query: { cursor?: string } };
}) => Promise<{ data?: Page<Item>; error?: unknown; response: Response }>;

/** A list that the server sends a page at a time. `data` has the items of all the pages loaded so far. */
export function usePages<Item>(name: string, fetchPage: FetchPage<Item>) {
  return useInfiniteQuery({
    queryKey: [name],
    queryFn: ({ pageParam: cursor }) => unwrap(fetchPage({ params: { query: { cursor } } })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next_cursor,
    select: ({ pages }) => pages.flatMap((page) => page.items),
  });
}

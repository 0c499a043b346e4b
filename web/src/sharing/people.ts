import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Colleague } from "../api/types";

const LARGEST_PAGE = 200;

async function fetchPeople(cursor?: string): Promise<Colleague[]> {
  const page = await unwrap(api.GET("/api/people", { params: { query: { cursor, limit: LARGEST_PAGE } } }));
  return page.next_cursor ? [...page.items, ...(await fetchPeople(page.next_cursor))] : page.items;
}

/** Everyone who can be given a right, by name. */
export const usePeople = () =>
  useQuery({
    queryKey: ["people"],
    queryFn: () => fetchPeople(),
    select: (people) => people.toSorted((a, b) => a.name.localeCompare(b.name)),
  });

export const SHARING_POLICY = "sharing-policy";

export const useSharingPolicy = () =>
  useQuery({ queryKey: [SHARING_POLICY], queryFn: () => unwrap(api.GET("/api/team/sharing")) });

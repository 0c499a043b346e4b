import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";

export const ROLES = "roles";

/** The user's, the team's and the built-in ones, in the order in which they are looked up. */
export const useRoles = () =>
  useQuery({ queryKey: [ROLES], queryFn: () => unwrap(api.GET("/api/roles")), select: ({ items }) => items });

import { useMutation, useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";

const RETURN_KEY = "agentwire.sso-return";

/** The provider's name. Null if there is none, and undefined while that is not known. */
export function useProvider() {
  return useQuery({ queryKey: ["sso"], queryFn: () => unwrap(api.GET("/api/auth/sso")) }).data?.provider;
}

/** Leaves for the provider. `search` is a query as `destination` reads it, and says where to go afterwards. */
export function useDeparture(route: "/api/auth/sso" | "/api/me/sso", search: string) {
  return useMutation({
    mutationFn: () => unwrap(api.POST(route)),
    onSuccess({ url }) {
      sessionStorage.setItem(RETURN_KEY, search);
      location.assign(url);
    },
  });
}

export const searchAtDeparture = () => sessionStorage.getItem(RETURN_KEY) ?? "";

import { useQuery } from "@tanstack/react-query";
import { ME_KEY, queryClient } from "../api/cache";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { User } from "../api/types";
import { baseUrl } from "../api/urls";
import { closeNotifications } from "../notifications/registration";

/** The user, or null for nobody. */
export function useMe() {
  return useQuery({
    queryKey: ME_KEY,
    // Many components ask as they appear. It is fetched again with each snapshot and each return to the tab.
    refetchOnMount: false,
    queryFn: async (): Promise<User | null> => {
      const call = api.GET("/api/me");
      const answer = await call.catch(() => undefined);
      return answer?.response.status === 401 ? null : unwrap(call);
    },
  });
}

/** Drops what was cached for whoever used this tab before. */
export function beginSession(user: User) {
  queryClient.clear();
  queryClient.setQueryData(ME_KEY, user);
}

export async function signOut() {
  await unwrap(api.POST("/api/auth/logout"));
  await closeNotifications();
  // A full load leaves nothing of this user in memory.
  location.assign(`${baseUrl}/sign-in`);
}

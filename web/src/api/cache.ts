import { QueryClient } from "@tanstack/react-query";
import { isRefusal } from "./problem";

/** Enough to ride out a blip. After that the page says what is wrong and offers to try again. */
const RETRIES = 2;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always",
      refetchOnReconnect: true,
      retry: (failures, error) => failures < RETRIES && !isRefusal(error),
    },
    // The default holds a call made offline and sends it later. An "Allow" must never arrive that way.
    mutations: { networkMode: "always" },
  },
});

/** Holds the signed-in user, or null once the login is known to have ended. */
export const ME_KEY = ["me"];

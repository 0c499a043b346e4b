import { QueryClient } from "@tanstack/react-query";
import { isRefusal, isRunnerPending } from "./problem";

/** Enough to ride out a blip. After that the page says what is wrong and offers to try again. */
const RETRIES = 2;
const MAX_RETRY_DELAY_MS = 4000;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always",
      refetchOnReconnect: true,
      retry: (failures, error) => isRunnerPending(error) || (failures < RETRIES && !isRefusal(error)),
      retryDelay: (failures) => Math.min(1000 * 2 ** failures, MAX_RETRY_DELAY_MS),
    },
    // The default holds a call made offline and sends it later. An "Allow" must never arrive that way.
    mutations: { networkMode: "always" },
  },
});

/** Holds the signed-in user, or null once the login is known to have ended. */
export const ME_KEY = ["me"];

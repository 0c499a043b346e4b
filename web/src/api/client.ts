import createClient from "openapi-fetch";
import { ME_KEY, queryClient } from "./cache";
import type { paths } from "./schema.gen";
import { login, send } from "./send";
import { baseUrl } from "./urls";

/** Answers are typed as JSON. An export is read with `parseAs`, or by the browser itself. */
export const api = createClient<paths, `${string}/${string}json`>({ baseUrl, fetch: send });

login.addEventListener("ended", () => queryClient.setQueryData(ME_KEY, null));

/** The options of a call to a route with an `{id}`. */
export const byId = (id: string) => ({ params: { path: { id } } });

/**
 * A browser hides why a WebSocket was refused. An ordinary call finds out: it renews an expired
 * cookie for the socket's next try, or ends a revoked login.
 */
export function checkLogin() {
  api.GET("/api/me").catch(() => {
    // The socket is already retrying, and shows that the server is away.
  });
}

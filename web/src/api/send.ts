import { withRefresh } from "./refresh";
import { baseUrl } from "./urls";

/** Fires "ended" when the server says that the login is over. */
export const login = new EventTarget();

const renewing = withRefresh(
  (request) => fetch(request),
  `${baseUrl}/api/auth/refresh`,
  () => login.dispatchEvent(new Event("ended")),
);

const begun = new Map<string, Promise<Response>>();

/** Begins a GET whose caller has not loaded yet. The next call for that path gets its answer. */
export function begin(path: string) {
  const answer = renewing(new Request(baseUrl + path));
  answer.catch(() => {
    // The caller will hear of it.
  });
  begun.set(baseUrl + path, answer);
}

export function send(request: Request): Promise<Response> {
  const answer = request.method === "GET" ? begun.get(request.url) : undefined;
  begun.delete(request.url);
  return answer ?? renewing(request);
}

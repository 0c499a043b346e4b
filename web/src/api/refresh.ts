type Send = (request: Request) => Promise<Response>;

/** These calls carry their own proof, so a 401 from them is not about the access cookie. */
const SELF_AUTHENTICATING = /\/api\/(auth\/(login|invite|pair|sso.*)|setup)$/;

/**
 * Wraps `send` so that a 401 renews the access cookie and repeats the call once. Calls that fail
 * together share one renewal, because the server revokes a login whose refresh cookie is reused.
 */
export function withRefresh(send: Send, refreshUrl: string, onSignedOut: () => void): Send {
  let latest: Promise<Response> | undefined;
  let renewing = false;

  const renew = () => {
    renewing = true;
    return send(new Request(refreshUrl, { method: "POST" })).finally(() => {
      renewing = false;
    });
  };

  return async (request) => {
    const finishedBefore = renewing ? undefined : latest;
    const response = await send(request.clone());
    if (response.status !== 401 || SELF_AUTHENTICATING.test(request.url)) return response;

    if (latest === undefined || latest === finishedBefore) latest = renew();
    const renewal = await latest;
    if (renewal.ok) return send(request);
    // A server that is down has signed nobody out.
    if (renewal.status === 401) onSignedOut();
    return renewal.clone();
  };
}

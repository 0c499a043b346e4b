import page from "./offline.html?raw";

/** What a proxy answers while the server behind it is away. */
const AWAY = [502, 503, 504];

/** Nothing is ever cached: an old copy of the portal would show requests that are long settled. */
export async function pageOrOffline(request: Request): Promise<Response> {
  const answer = await fetch(request).catch(() => undefined);
  if (answer && !AWAY.includes(answer.status)) return answer;
  const nonce = crypto.randomUUID();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'unsafe-inline'; connect-src 'self'; img-src data:`;
  return new Response(page.replace("NONCE", nonce), {
    status: 503,
    headers: { "Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy },
  });
}

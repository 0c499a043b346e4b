import { expect, test, vi } from "vitest";
import { withRefresh } from "./refresh";

const REFRESH = "http://localhost/api/auth/refresh";

/** A server that refuses every call until a refresh succeeds, and then echoes bodies. */
function expired(refreshStatus: number) {
  const server = { cookieValid: false, refreshes: 0 };
  const signedOut = vi.fn();
  const send = withRefresh(
    async (request) => {
      const status = server.cookieValid ? 200 : 401;
      if (request.url.endsWith("/slow")) await vi.waitUntil(() => server.cookieValid);
      if (request.url !== REFRESH) return new Response(await request.text(), { status });
      server.refreshes++;
      server.cookieValid = refreshStatus === 200;
      return new Response(null, { status: refreshStatus });
    },
    REFRESH,
    signedOut,
  );
  const post = (path: string) => send(new Request(`http://localhost${path}`, { method: "POST", body: path }));
  return { server, signedOut, post };
}

test("calls that fail together share one refresh, and each is repeated with its body", async () => {
  const { server, post } = expired(200);
  const paths = ["/a", "/b", "/slow"];
  const answers = await Promise.all(paths.map(post));
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 200]);
  expect(await Promise.all(answers.map((answer) => answer.text()))).toEqual(paths);
  expect(server.refreshes).toBe(1);

  server.cookieValid = false;
  expect((await post("/later")).status).toBe(200);
  expect(server.refreshes).toBe(2);
});

test.each([
  [401, 1],
  [503, 0],
])("a refresh answered with %i signs out %i times", async (status, times) => {
  const { signedOut, post } = expired(status);
  expect((await post("/a")).status).toBe(status);
  expect(signedOut).toHaveBeenCalledTimes(times);
});

test("a wrong password is not retried", async () => {
  const { server, post } = expired(200);
  expect((await post("/api/auth/login")).status).toBe(401);
  expect(server.refreshes).toBe(0);
});

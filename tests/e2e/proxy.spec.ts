import { ADMIN, Client, cookiesOf, expect, expectProblem, freshAddress, test, until } from "../harness/index.ts";
import { BEHIND_PROXY, behind, PUBLIC_URL } from "../harness/proxy.ts";
import { auditOf } from "./rules.ts";

const { origin } = new URL(PUBLIC_URL);

for (const [name, tag] of [
  ["nginx", ""],
  ["caddy", " @long"],
] as const) {
  test(`the ${name} example carries logins, sockets, large bodies and waits under a sub-path${tag}`, async ({
    startServer,
  }) => {
    const server = await startServer(BEHIND_PROXY);
    await behind(name, async (ca) => {
      server.ca = ca;
      const site = new Client(origin, { ca });
      expect(await site.send("GET", "/agents?a=b")).toMatchObject({
        status: 308,
        headers: { location: expect.stringMatching(/\/agents\/\?a=b$/) },
      });
      expect((await site.send("GET", "/agents/instances/1")).text).toContain('<base href="/agents/"');
      for (const path of ["/api/openapi.json", "/agentsx/api/openapi.json"]) {
        expect((await site.send("GET", path)).headers["x-request-id"], path).toBeUndefined();
      }

      const from = freshAddress();
      const browser = new Client(PUBLIC_URL, { ca, from, headers: { origin, "x-forwarded-for": "203.0.113.9" } });
      const login = await browser.send("POST", "/api/auth/login", { json: ADMIN });
      expect(login.headers["set-cookie"]).toEqual(Array(2).fill(expect.stringMatching(/Secure.*Path=\/agents/)));
      const signedIn = new Client(PUBLIC_URL, { ca, headers: { origin, ...cookiesOf(login) } });
      const items = await auditOf(signedIn, "action=login.");
      expect(items[0]?.address, "the caller's own address, not the proxy's or a claimed one").toBe(from);
      expectProblem(await signedIn.handshake("/api/events", { origin: "https://other.example" }), 403);

      const [admin, events] = [await server.admin(), await signedIn.events()];
      const shell = await admin.shell();
      expect((await shell.run("echo through")).output).toBe("through\n");

      const json = { operation: "deploy", timeout: 600, details: { text: "x".repeat(2 << 20) } };
      const waiting = admin.send("POST", "/api/permissions/request", { json });
      await admin.decide((await events.next("permission.requested")).id, "allow");
      expect((await waiting).json.granted).toBe(true);

      await server.kill("SIGTERM");
      expect([await events.closed, await shell.terminal.closed]).toEqual([1013, 1013]);
      await server.start();
      await until("the proxy to find it again", async () => (await admin.send("GET", "/readyz")).status === 200);
      await (await admin.terminal(shell.instance.id)).waitForText(".run-");
    });
  });
}

import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { ADMIN, Client, cookiesOf, expect, expectProblem, ok, secretOf, test } from "../harness/index.ts";
import { auditOf } from "./rules.ts";

/** Not a loopback address, though it is on the loopback device of the tests' own network namespace. */
const OUTER = "192.0.2.10";
const PROXY = "127.0.0.9";

test.beforeAll(() => void execFileSync("ip", ["address", "replace", `${OUTER}/32`, "dev", "lo"]));
test.afterAll(() => void execFileSync("ip", ["address", "delete", `${OUTER}/32`, "dev", "lo"]));

const logIn = (client: Client) => client.send("POST", "/api/auth/login", { json: ADMIN });

async function certificateAt(port: number): Promise<string> {
  const socket = connect({ host: OUTER, port, rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const { raw } = socket.getPeerCertificate();
  socket.destroy();
  return new X509Certificate(raw).toString();
}

async function expectSecureLogin(url: string, ca: string): Promise<void> {
  const login = await logIn(new Client(url, { ca }));
  expect(login.headers["set-cookie"]).toEqual(Array(2).fill(expect.stringContaining("Secure")));
  const events = await new Client(url, { ca, headers: { ...cookiesOf(login), origin: url } }).events();
  await events.next("snapshot");
}

test("off loopback there is TLS, with a generated certificate that lasts", async ({ startServer }) => {
  const server = await startServer({ listen: `${OUTER}:0` });
  expect(server.url).toBe(`https://${OUTER}:${server.port}`);
  await expect(new Client(`http://${OUTER}:${server.port}`).send("GET", "/healthz")).rejects.toThrow();
  const certificate = await certificateAt(server.port);
  await expectSecureLogin(server.url, certificate);

  await server.kill();
  await server.start();
  expect(await certificateAt(server.port)).toBe(certificate);
});

test("a given certificate is served, though only root can read its key", async ({ createServer }) => {
  const server = createServer({ listen: `${OUTER}:0` });
  const [certificate, key] = [join(server.dir, "cert.pem"), join(server.dir, "key.pem")];
  Object.assign(server.env, { AGENTWIRE_TLS__CERT_FILE: certificate, AGENTWIRE_TLS__KEY_FILE: key });
  expect((await server.failToStart()).stderr).toContain(certificate);

  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:${OUTER}`;
  execFileSync("openssl", [...request.split(" "), "-out", certificate, "-keyout", key], { stdio: "pipe" });
  await server.start();
  await expectSecureLogin(server.url, readFileSync(certificate, "utf8"));
});

test("behind a trusted proxy there is plain HTTP, and only the proxy may name the caller", async ({ startServer }) => {
  const server = await startServer({ listen: `${OUTER}:0`, env: { AGENTWIRE_SERVER__TRUSTED_PROXIES: PROXY } });
  expect(server.url).toBe(`http://${OUTER}:${server.port}`);

  // The first entry is whatever the caller claimed; the proxy appended the second.
  const headers = { "x-forwarded-for": "127.5.5.5, 127.6.6.6" };
  await logIn(new Client(server.url, { from: PROXY, headers }));
  const login = await logIn(new Client(server.url, { from: "127.0.0.8", headers }));

  const items = await auditOf(server.client(`${login.json.access_token}`), "");
  const addresses = items.filter(({ action }) => action === "login.created").map(({ address }) => address);
  expect(addresses.sort()).toEqual(["127.0.0.8", "127.6.6.6"]);
});

test("under a sub-path, links, cookies, the portal and sockets all carry it", async ({ startServer }) => {
  const origin = "https://agents.example.com";
  const server = await startServer({
    listen: "127.0.0.3:8765",
    admin: false,
    env: { AGENTWIRE_SERVER__PUBLIC_URL: `${origin}/team/wire` },
  });
  const base = "http://127.0.0.3:8765/team/wire";
  const browser = new Client(base, { headers: { origin } });
  expect(server.setupLink).toContain(`${origin}/team/wire/setup#`);

  const json = { ...ADMIN, name: "Admin", secret: secretOf(server.setupLink) };
  const login = await browser.send("POST", "/api/setup", { json });
  expect(login.headers["set-cookie"]).toHaveLength(2);
  for (const cookie of login.headers["set-cookie"] ?? []) {
    expect(cookie).toContain("Path=/team/wire");
    expect(cookie).toContain("Secure");
  }

  const admin = new Client(base, { headers: { origin, ...cookiesOf(login) } });
  await (await admin.events()).next("snapshot");
  const invited = await ok(admin.api.POST("/api/users", { body: { email: "b@example.com", name: "B" } }));
  expect(invited.invite_url).toContain(`${origin}/team/wire/`);
  for (const page of ["", "/", "/instances/1"]) {
    expect((await browser.send("GET", page)).text, page).toContain('<base href="/team/wire/"');
  }
  expectProblem(await browser.send("GET", "/api/nothing"), 404);
  expect((await browser.send("GET", "/api/openapi.json")).json.servers).toMatchObject([
    { url: expect.stringMatching(/\/team\/wire\/?$/) },
  ]);
});

import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADMIN, expect, expectProblem, ok, type User } from "../harness/index.ts";
import { type Laptop, test } from "./cli.ts";

const stored = (laptop: Laptop) => JSON.parse(readFileSync(laptop.loginFile, "utf8"));
const scopesOf = async (user: User) => (await ok(user.api.GET("/api/tokens"))).items.map(({ scopes }) => scopes);

test("login stores a private token that cannot approve, and logout revokes it", async ({ laptop, server, user }) => {
  await laptop.refuses(["list"], /not signed in .*agentwire login/);
  const pty = laptop.open(["login", new URL(server.url).host]);
  await pty.answer("Email:", user.email);
  await pty.answer("Password:", user.password);
  expect(await pty.ended()).toBe(0);
  expect(pty.text).toMatch(`Signed in to ${server.url} as ${user.email}`);
  expect(pty.raw).not.toContain(user.password);
  expect(statSync(laptop.loginFile).mode & 0o777).toBe(0o600);
  expect(await scopesOf(user)).toEqual([["read", "instances"]]);
  expect((await ok(user.api.GET("/api/me/logins"))).items, "no login is left behind").toHaveLength(1);
  expect(await laptop.json(["list"])).toEqual([]);

  await test.step("agents may not read it, or decide", async () => {
    const lines = [`cat ${laptop.loginFile}`, "grep -r token ~/.agentwire", "agentwire --json approve 5c1e9a07"];
    for (const line of lines)
      expect(await laptop.json(["safety", "check", line], 1)).toMatchObject({ decision: "deny" });
  });

  await test.step("it goes to no other server", async () => {
    laptop.env.AGENTWIRE_URL = `http://localhost:${server.port}`;
    await laptop.refuses(["list"], /not signed in to http:\/\/localhost/);
    laptop.env.AGENTWIRE_URL = undefined;
  });

  const again = await laptop.pipe(["login", "--email", user.email, "--approve", "--json"], `${user.password}\n`);
  expect(JSON.parse(again.stdout)).toMatchObject({ url: server.url, user: { id: user.id } });
  expect(await scopesOf(user), "the earlier token is revoked").toEqual([["read", "instances", "approve"]]);

  const { token } = stored(laptop);
  expect(await laptop.run(["logout"])).toBe(`Signed out of ${server.url}.`);
  expect(existsSync(laptop.loginFile)).toBe(false);
  expectProblem(await server.client(token).send("GET", "/api/me"), 401);
  expect(await laptop.json(["logout"])).toEqual({ url: null, revoked: false });
});

test("without a password: a pairing link, or a token", async ({ laptop, server, user }) => {
  const { url } = await ok(user.api.POST("/api/me/pairing"));
  expect(await laptop.json(["login", url])).toMatchObject({ user: { id: user.id }, scopes: ["read", "instances"] });
  await laptop.refuses(["login", url], /link/);

  const strong = await user.createToken("read", "approve");
  await laptop.refuses(["login", "--with-token"], /can approve.*--approve/, strong.token);
  await laptop.refuses(["login", "--with-token"], /that token is wrong/, "awt_guess");
  await laptop.refuses(["login", "--with-token"], /make an API token/, user.token);
  const pty = laptop.open(["login", server.url, "--with-token", "--approve"]);
  await pty.answer("Token:", strong.token);
  expect(await pty.ended()).toBe(0);
  expect(pty.raw).not.toContain(strong.token);
  expect(stored(laptop).token).toBe(strong.token);
});

test("a login that fails says why, and stores nothing", async ({ laptop, server, user }) => {
  laptop.configure(`portal:\n  url: ${server.url}\n`);
  await laptop.refuses(["login", "--email", user.email], /password is wrong/, "a guess");
  await laptop.refuses(["login"], /--email or --with-token/);
  await laptop.refuses(["login", "http://agents.invalid"], /unencrypted; use https/);
  await laptop.refuses(["login", `${server.url}/elsewhere`], /does not answer like|AgentWire server's address/);
  await laptop.refuses(["login", server.url.replace("http", "https")], /is it plain http/);

  const pty = laptop.open(["login", "--email", user.email]);
  await pty.shows("Password:");
  pty.type("half\x03");
  expect([await pty.ended(), pty.hasFirstSettings]).toEqual([1, true]);
  expect(existsSync(laptop.loginFile)).toBe(false);

  writeFileSync(laptop.loginFile, "{");
  await laptop.refuses(["list"], /login\.json is damaged; delete it/);
});

test("a certificate is verified, and a self-signed one is trusted by its fingerprint", async ({
  laptop,
  createServer,
}) => {
  const server = createServer();
  const [file, key] = [join(server.dir, "cert.pem"), join(server.dir, "key.pem")];
  const certify = () => {
    const request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext basicConstraints=CA:FALSE".split(" ");
    const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync("openssl", [...request, ...names, "-keyout", key, "-out", file], { stdio: "pipe" });
    return new X509Certificate(readFileSync(file)).fingerprint256;
  };
  const first = certify();
  Object.assign(server.env, { AGENTWIRE_TLS__CERT_FILE: file, AGENTWIRE_TLS__KEY_FILE: key });
  await server.start();
  const login = ["login", server.url, "--email", ADMIN.email];
  await laptop.refuses(login, new RegExp(`not trusted: no known authority.*${first}.*--fingerprint`), ADMIN.password);
  await laptop.refuses([...login, "--fingerprint", "00".repeat(32)], /not the one that you trusted/, ADMIN.password);

  const declining = laptop.open(login, { cols: 200 });
  await declining.answer("show the same?", "");
  expect(await declining.ended()).toBe(1);
  expect(declining.text).not.toContain("Password");

  const pty = laptop.open(login);
  await pty.shows(first);
  await pty.answer("show the same?", "y");
  await pty.answer("Password:", ADMIN.password);
  expect(await pty.ended()).toBe(0);
  const attached = laptop.open(["new", "--bare", "--attach"]);
  await attached.answer("$", "echo over $((6 * 7))");
  await attached.shows("over 42");

  await server.kill("SIGTERM");
  const second = certify();
  await server.start();
  expect(await attached.ended(), "reconnecting verifies too").toBe(1);
  await laptop.refuses(["list"], /not the one that you trusted/);
  laptop.env.AGENTWIRE_FINGERPRINT = second.replaceAll(":", "").toLowerCase();
  expect(await laptop.json(["list"])).toHaveLength(1);

  Object.assign(laptop.env, { AGENTWIRE_FINGERPRINT: undefined, SSL_CERT_FILE: file });
  expect((await laptop.pipe(login, ADMIN.password)).code).toBe(0);
  expect(stored(laptop).fingerprint, "what the system trusts is not pinned").toBeNull();
});

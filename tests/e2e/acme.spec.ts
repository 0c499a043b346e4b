import { once } from "node:events";
import { appendFileSync, chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, type PeerCertificate } from "node:tls";
import { ADMIN, test as base, Client, expect, ok, type Server, until, untilText } from "../harness/index.ts";
import { HTTP_PORT, Pebble, TLS_PORT } from "../harness/pebble.ts";

const DAYS_90 = 90 * 86_400;

interface Site {
  pebble: Pebble;
  /** It resolves to the server, in the tests' own /etc. */
  name: string;
  create(acme?: object, port?: number): Server;
  /** The served certificate, once it chains to this root and is not `besides`. */
  trusted(server: Server, ca: string, besides?: PeerCertificate): Promise<PeerCertificate>;
}

const test = base.extend<{ site: Site }>({
  site: async ({ createServer }, use) => {
    const pebble = new Pebble();
    const name = `at-${pebble.target.replaceAll(".", "-")}.example.com`;
    appendFileSync("/etc/hosts", `${pebble.target} ${name}\n`);
    await use({
      pebble,
      name,
      create(more = {}, port = TLS_PORT) {
        const acme = { domains: [name], email: ADMIN.email, ...pebble.settings, ...more };
        return createServer({ listen: `${pebble.target}:${port}`, config: JSON.stringify({ tls: { acme } }) });
      },
      trusted: (server, ca, besides) =>
        until(
          () => `a trusted certificate, with this log:\n${server.log}`,
          async () => {
            const socket = connect({ host: name, servername: name, port: server.port, ca, rejectUnauthorized: false });
            await once(socket, "secureConnect");
            const [certificate, { authorized }] = [socket.getPeerCertificate(), socket];
            socket.destroy();
            return authorized && certificate.serialNumber !== besides?.serialNumber && certificate;
          },
        ),
    });
    await pebble.stop();
  },
});

async function adminOf(server: Server, ca: string): Promise<Client> {
  const { access_token: token } = await ok(new Client(server.url, { ca }).api.POST("/api/auth/login", { body: ADMIN }));
  return new Client(server.url, { ca, token });
}

test("a certificate comes over the TLS port, and is renewed under open sockets", async ({ site }) => {
  const root = await site.pebble.start(12);
  const server = await site.create({ domains: [site.name, "Second.example.com"] }).start();
  expect(server.url).toBe(`https://${site.name}:${TLS_PORT}`);
  const first = await site.trusted(server, root);
  expect(first.subjectaltname?.split(", ").sort()).toEqual([`DNS:${site.name}`, "DNS:second.example.com"]);
  const admin = await adminOf(server, root);
  const events = await admin.events();

  const second = await site.trusted(server, root, first);
  expect(Date.parse(second.valid_to)).toBeGreaterThan(Date.parse(first.valid_to));
  expect(second.pubkey).not.toEqual(first.pubkey);
  await admin.send("POST", "/api/permissions/request?wait=0", { json: { operation: "deploy" } });
  await events.next("permission.requested");
  expect((await ok(admin.api.GET("/api/system"))).acme).toMatchObject({
    failure: null,
    expires_at: expect.any(String),
  });
});

test("a host that the authority cannot reach gets one through DNS, and keeps it", async ({ site }) => {
  const root = await site.pebble.start(DAYS_90);
  const server = site.create({}, 9443);
  const [hook, calls] = [join(server.dir, "hook"), join(server.dir, "calls")];
  const script = `#!/bin/sh
echo "$1 $2 $(id -un)" >> ${calls}
[ "$1" = present ] && verb=set || verb=clear
curl -fsS ${site.pebble.dnsApi}/$verb-txt -d "{\\"host\\": \\"$2\\", \\"value\\": \\"$3\\"}"`;
  writeFileSync(hook, script, { mode: 0o755 });
  writeFileSync(calls, "");
  chmodSync(calls, 0o666);
  server.env.AGENTWIRE_TLS__ACME__DNS_HOOK = hook;
  const certificate = await site.trusted(await server.start(), root);
  const record = `_acme-challenge.${site.name}.`;
  expect(readFileSync(calls, "utf8")).toBe(`present ${record} agentwire\ncleanup ${record} agentwire\n`);

  await site.pebble.stop();
  await server.kill();
  expect((await site.trusted(await server.start(), root)).serialNumber).toBe(certificate.serialNumber);
  const { acme } = await ok((await adminOf(server, root)).api.GET("/api/system"));
  const daysLeftAtRenewal = (Date.parse(acme?.expires_at ?? "") - Date.parse(acme?.next_attempt_at ?? "")) / 86_400_000;
  expect([Math.round(daysLeftAtRenewal), acme?.failure]).toEqual([30, null]);
});

test("@long a certificate comes over plain HTTP, which serves nothing else", async ({ site }) => {
  const root = await site.pebble.start(DAYS_90);
  const server = await site.create({ http_listen: `${site.pebble.target}:${HTTP_PORT}` }, 9443).start();
  await site.trusted(server, root);
  const plain = new Client(`http://${site.name}:${HTTP_PORT}`);
  expect(await plain.send("GET", "/api/setup")).toMatchObject({ status: 307, headers: { location: server.url } });
  expect((await plain.send("GET", "/.well-known/acme-challenge/unknown")).status).toBe(404);
});

test("@long a certificate that is due on arrival is not ordered again at once", async ({ site }) => {
  await site.pebble.start(1);
  const server = await site.create({}).start();
  await untilText(() => server.log, /ask again in 10 s: .*clock/);
});

test("@long a failure names its cause, the server serves on, and it asks again", async ({ site }) => {
  await site.pebble.start(DAYS_90);
  const server = await site.create({}, 9443).start();
  await untilText(() => server.log, /could not confirm that .* is this server: .*8443/);
  const selfSigned = readFileSync(join(server.dataDir, "server/self-signed.pem"), "utf8");
  const { acme } = await ok((await adminOf(server, selfSigned)).api.GET("/api/system"));
  expect(acme).toMatchObject({ expires_at: null, failure: expect.stringContaining("could not confirm") });

  // The authority is away at this start, and has forgotten the account when it comes back.
  await server.kill();
  await site.pebble.stop();
  server.env.AGENTWIRE_TLS__ACME__HTTP_LISTEN = `${site.pebble.target}:${HTTP_PORT}`;
  await server.start();
  await untilText(() => server.log, /cannot order from/);
  await site.trusted(server, await site.pebble.start(DAYS_90));
});

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { byId, expect, ok, RECEIVER_ADDRESS, type Server, times, until } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { PushDevice, Receiver, vapidOf } from "../harness/receiver.ts";
import { addWebhook, logOf, notificationsOf, sendTest, TEST_MESSAGE } from "./deliveries.ts";

const stateFile = (server: Server, name: string) => join(server.dataDir, "server", name);

function makeCertificate() {
  const dir = mkdtempSync(join(tmpdir(), "receiver-"));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=receiver -keyout key -out cert";
  const extensions = ["-addext", `subjectAltName=IP:${RECEIVER_ADDRESS}`, "-addext", "basicConstraints=CA:false"];
  execFileSync("openssl", [...request.split(" "), ...extensions], { cwd: dir, stdio: "pipe" });
  execFileSync("chmod", ["a+rx", dir]);
  return { file: join(dir, "cert"), cert: readFileSync(join(dir, "cert")), key: readFileSync(join(dir, "key")) };
}

test("replicas share one queue: it outlives a crash, sends once, and knows who is looking", async ({
  postgres,
  startServer,
  createServer,
}) => {
  const tls = makeCertificate();
  const proxy = await new Receiver().listen();
  const env = {
    DATABASE_URL: postgres.url,
    AGENTWIRE_NOTIFICATIONS__CONTACT: "mailto:ops@example.com",
    SSL_CERT_FILE: tls.file,
    ALL_PROXY: proxy.url,
  };
  const first = await startServer({ env });
  const second = createServer({ env, beside: first });
  // Replicas in Kubernetes share only the secret, and each derives this file.
  rmSync(stateFile(first, "vapid.key"));
  await second.start();
  const user = await first.admin();
  const elsewhere = second.client(user.token);
  const phone = await (await new PushDevice().listen({ tls })).subscribe(user);
  const { vapid_public_key: key } = await notificationsOf(user);
  expect(statSync(stateFile(first, "vapid.key")).mode & 0o077).toBe(0);

  await test.step("a person who is looking is told only once they look away", async () => {
    const { id } = await user.startInstance({ session_type: "bare" });
    const look = (tab: string, ...instance_ids: string[]) =>
      ok(elsewhere.api.PUT("/api/me/looking", { body: { tab, instance_ids } }));
    await look("front", id);
    await look("behind");
    const request = await user.ask({ session: id });
    await sendTest(user, phone.id);
    expect(await phone.message()).toMatchObject(TEST_MESSAGE);
    await look("front");
    expect(await phone.message()).toMatchObject({ decidable: request.id });
    await user.act(id, "stop");
    await ok(user.api.DELETE("/api/me/channels/{id}", byId(phone.id)));
  });

  const receiver = await new Receiver().listen();
  const webhook = await addWebhook(user, { url: receiver.url, events: ["permission.requested"] });
  const delivered = async (count: number) =>
    (await logOf(elsewhere, webhook.id)).filter(({ status }) => status === "delivered").length === count;

  await test.step("each event is sent once", async () => {
    const json = { operation: "deploy", timeout: 600 };
    await times(30, (n) => (n % 2 ? user : elsewhere).send("POST", "/api/permissions/request?wait=0", { json }));
    await until("thirty deliveries", () => delivered(30));
    expect(new Set(receiver.received.map(({ body }) => JSON.parse(`${body}`).data.id)).size).toBe(30);
    expect(receiver.received).toHaveLength(30);
  });

  await test.step("what was queued before both died is sent by the one that comes back", async () => {
    receiver.reply = { status: 503, headers: { "retry-after": "2" } };
    await user.ask();
    await until("the failure", async () => (await logOf(user, webhook.id))[0]?.response_status === 503);
    await Promise.all([first.kill(), second.kill()]);
    receiver.reply = { status: 200 };
    await second.start();
    await until("the retry", () => delivered(31));
    await sendTest(elsewhere, (await phone.subscribe(elsewhere)).id);
    expect(vapidOf(await phone.next())).toMatchObject({ key, sub: "mailto:ops@example.com" });
  });

  const impostor = await new Receiver().listen({ tls: makeCertificate() });
  const { id } = await addWebhook(elsewhere, { url: impostor.url });
  expect((await ok(elsewhere.api.POST("/api/webhooks/{id}/test", byId(id)))).detail).toMatch(/certificate/);
  expect([proxy.connections, impostor.received.length]).toEqual([0, 0]);

  const secrets = [webhook.secret.slice(6), phone.keys.auth, ...[phone, receiver].map(({ url }) => url.slice(-36))];
  const forms = secrets.flatMap((secret) => [secret, Buffer.from(secret).toString("hex")]);
  const kept = postgres.dump() + first.log + second.log;
  expect(forms.filter((form) => kept.includes(form))).toEqual([]);
});

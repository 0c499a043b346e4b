// Every address here leads to a listener of the test's own. The rules for other ranges have unit tests.
import { readFileSync, writeFileSync } from "node:fs";
import { byId, expect, expectProblem, ok, RECEIVER_ADDRESS, test, type User } from "../harness/index.ts";
import { PushDevice, Receiver } from "../harness/receiver.ts";
import { addWebhook } from "./deliveries.ts";

const inner = () => new PushDevice().listen({ host: "127.0.0.1" });
const withHost = (url: string, host: string) => url.replace(/\/\/[^:]+/, `//${host}`);
const tryOut = (user: User, id: string) => ok(user.api.POST("/api/webhooks/{id}/test", byId(id)));

test("no kind of destination takes an address in the server's own network", async ({ user }) => {
  const forbidden = await inner();
  const { id } = await addWebhook(user, { url: (await new Receiver().listen()).url });
  for (const host of ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"]) {
    const url = withHost(forbidden.url, host);
    for (const [method, path, json] of [
      ["POST", "/api/webhooks", { url }],
      ["PATCH", `/api/webhooks/${id}`, { url: url.replace("http:", "https:") }],
      ["PUT", "/api/me/ntfy", { url }],
      ["PUT", "/api/me/push", { name: "Phone", endpoint: url, keys: forbidden.keys }],
    ] as const) {
      expectProblem(await user.send(method, path, { json }), 422, /own network.*allowed_networks/);
    }
  }
  expect(forbidden.connections).toBe(0);
});

test("a name that is later pointed inward is refused when it is called, and so is a redirect", async ({ user }) => {
  const [forbidden, allowed] = [await inner(), await new Receiver().listen()];
  // The run has an /etc of its own.
  const hosts = readFileSync("/etc/hosts", "utf8");
  const point = (address: string) => writeFileSync("/etc/hosts", `${hosts}\n${address} hooks.test\n`);
  try {
    point(RECEIVER_ADDRESS);
    const honest = await addWebhook(user, { url: withHost(allowed.url, "hooks.test") });
    const turned = await addWebhook(user, { url: withHost(forbidden.url, "hooks.test") });
    expect(await tryOut(user, honest.id)).toMatchObject({ status: "delivered" });

    allowed.reply = { status: 307, headers: { location: forbidden.url } };
    expect(await tryOut(user, honest.id)).toMatchObject({
      status: "failed",
      detail: expect.stringContaining("Redirects"),
    });
    point("127.0.0.1");
    expect(await tryOut(user, turned.id)).toMatchObject({
      status: "failed",
      detail: expect.stringContaining("own network"),
    });
  } finally {
    writeFileSync("/etc/hosts", hosts);
  }
  expect(forbidden.connections).toBe(0);
});

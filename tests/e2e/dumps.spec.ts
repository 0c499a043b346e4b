// Every version must open the database of every earlier one. `make dump` writes this version's.
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { answerTo, IDEMPOTENT_CALL, load, type Reader, rowCounts, versions } from "../dump/dump.ts";
import { byId, expect, ORDINARY_USER, ok } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { Receiver } from "../harness/receiver.ts";
import { notificationsOf, sendTest } from "./deliveries.ts";

/** A later version may add fields, and signing in adds items. */
function atLeast(then: unknown): unknown {
  if (Array.isArray(then)) return expect.arrayContaining(then.map(atLeast));
  if (typeof then !== "object" || then === null) return then;
  return expect.objectContaining(Object.fromEntries(Object.entries(then).map(([key, part]) => [key, atLeast(part)])));
}

test("there is a dump to open", () => expect(versions()).not.toEqual([]));

for (const version of versions()) {
  test(`the database of ${version} opens whole`, async ({ postgres, createServer }) => {
    const { sql, manifest } = load(version);
    const { accounts, sealed, credentials, ids } = manifest;
    postgres.run(sql);
    const server = createServer({ runAs: "user", env: { DATABASE_URL: postgres.url } });
    mkdirSync(join(server.dataDir, "server"), { recursive: true, mode: 0o700 });
    writeFileSync(join(server.dataDir, "server/secret.key"), manifest.secret_key, { mode: 0o600 });
    execFileSync("chown", ["-R", `${ORDINARY_USER}:`, server.dataDir]);
    await server.start();
    const signIn = (reader: Reader) => server.signIn(accounts[reader].email, accounts[reader].password);
    const readers = { admin: await signIn("admin"), owner: await signIn("owner"), guest: await signIn("guest") };
    const { owner, guest } = readers;

    await test.step("no table has lost a row, and the API says what it said", async () => {
      for (const [table, rows] of Object.entries(rowCounts(postgres))) {
        expect(rows, table).toBeGreaterThanOrEqual(manifest.rows[table] ?? 0);
      }
      for (const reader of Object.keys(readers) as Reader[]) {
        for (const [path, then] of Object.entries(manifest.answers[reader])) {
          expect(await answerTo(readers[reader], path), `${path} for the ${reader}`).toEqual(atLeast(then));
        }
      }
      const { items } = await ok(owner.api.GET("/api/roles"));
      expect(items.map(({ name }) => name)).toEqual(expect.arrayContaining(["reviewer", "scribe"]));
    });

    await test.step("every kind of credential still works", async () => {
      await answerTo(server.client(credentials.api_token), "/api/me");
      await answerTo(server.client(credentials.service_token), "/api/me");
      await answerTo(server.client(credentials.instance_token), `/api/permissions/${ids.pending_request}`);
      const anyone = server.client();
      await ok(anyone.api.POST("/api/auth/refresh", { headers: { cookie: credentials.cookie, origin: server.url } }));
      await ok(
        anyone.api.POST("/api/auth/invite", { body: { secret: credentials.invite, password: "a new password" } }),
      );
    });

    await test.step("sealed values are read back", async () => {
      const { output } = await (await owner.shell()).run('printf "%s\\n" "$OWN_VALUE" "$TEAM_VALUE"');
      expect(output).toBe(`${sealed.variable}\n${sealed.team_variable}\n`);
      const { id } = await owner.ask({ details: { secret: sealed.git_token, other: "plain" } });
      const { details } = await owner.decide(id, "deny");
      expect(details).toEqual({ secret: expect.not.stringContaining(sealed.git_token), other: "plain" });

      const { devices, ntfy } = await notificationsOf(owner);
      const channels = [...devices, ...(ntfy ? [ntfy] : [])];
      expect(channels).toHaveLength(2);
      for (const { id } of channels) expect((await sendTest(owner, id)).detail).toMatch(/refused/i);

      const receiver = await new Receiver().listen();
      await ok(owner.api.PATCH("/api/webhooks/{id}", { ...byId(ids.webhook), body: { url: receiver.url } }));
      await ok(owner.api.POST("/api/webhooks/{id}/test", byId(ids.webhook)));
      const { body, headers } = await receiver.next();
      expect(new Webhook(sealed.webhook_secret).verify(body, headers)).toHaveProperty("type");
    });

    await test.step("what was under way goes on", async () => {
      const retry = await owner.send("POST", "/api/permissions/request?wait=0", IDEMPOTENT_CALL);
      expect(retry.json.id).toBe(ids.idempotent_request);
      await expect(owner.decide(ids.pending_request, "allow")).rejects.toThrow(/someone other than you/);
      expect(await guest.decide(ids.pending_request, "allow")).toMatchObject({
        instance_id: ids.instance,
        granted: true,
      });
    });
  });
}

// Each long list under each of its filters, for callers who have much and who have nothing.
import { ok, type Server, UNKNOWN_ID } from "../../harness/index.ts";
import { sql } from "../../harness/postgres.ts";
import { RECEIVER_ADDRESS } from "../../harness/server.ts";
import { TimedCaller } from "./caller.ts";
import { Figures, PAGES_OF_50, type Size } from "./figures.ts";
import { BUSY, QUIET, signIn } from "./history.ts";
import { timerOf } from "./routes.ts";

const each = (path: string, ...queries: string[]) => queries.map((query) => `/api/${path}${query && `?${query}`}`);

const INSTANCES = ["", "live=true", "live=false", "name=job", "name=none", "name=job&live=true", "cursor=OLD_ID"];
const REQUESTS = each(
  "permissions",
  ...["", "status=pending", "status=granted", "status=denied", "status=expired", "status=cancelled", "cursor=OLD_ID"],
  ...["instance_id=INSTANCE", "instance_id=INSTANCE&status=denied"],
);
const AUDIT = each(
  "audit",
  ...["", "action=permission.", "action=permission.expired", "action=user.", "action=none", "until=OLD_TIME"],
  ...["instance_id=INSTANCE", "user_id=BUSY", "user_id=BUSY&action=login.", "user_id=BUSY&instance_id=INSTANCE"],
);
const USAGE = each(
  "usage",
  ...["", "group_by=model", "group_by=day", "instance_id=INSTANCE"],
  ...["day", "model", "user", "project", "instance"].map((dimension) => `group_by=${dimension}&from=MONTH_AGO`),
);

const LISTS = {
  busy: [
    ...each("instances", ...INSTANCES),
    ...[...REQUESTS, ...AUDIT, ...USAGE],
    ...each("rules", "", "source=remembered"),
    ...each("webhooks/WEBHOOK/deliveries", "", "status=failed"),
    "/api/people",
  ],
  quiet: ["/api/instances", "/api/permissions", "/api/audit", "/api/usage", "/api/me/first-steps"],
  admin: [
    ...each("instances", ...INSTANCES.map((query) => `all=true${query && `&${query}`}`)),
    ...[...REQUESTS, ...AUDIT, ...USAGE],
    ...each("audit", "user_id=QUIET"),
    ...each("usage", "group_by=user", "group_by=instance"),
    ...["/api/users", "/api/team/quotas", "/api/service-accounts", "/api/system/runners"],
  ],
};

export async function timeLists(server: Server, size: Size) {
  const callers = {
    busy: await signIn(server, BUSY[0]),
    quiet: await signIn(server, QUIET),
    admin: await server.admin(),
  };
  const { busy, quiet } = callers;
  const body = { url: `http://${RECEIVER_ADDRESS}:9/`, events: ["instance.deleted" as const] };
  const webhook = await ok(busy.api.POST("/api/webhooks", { body }));
  // A full log, which is the most that one can hold.
  sql(
    server,
    `INSERT INTO deliveries (destination_id, topic, status, body)
     SELECT '${webhook.id}', 'instance.deleted', 'delivered', repeat('x', 500) FROM generate_series(1, ${size === "empty" ? 0 : 2000});
     ANALYZE deliveries`,
  );
  const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();
  const old = `SELECT id FROM instances WHERE owner_id = '${busy.id}' AND created_at > '${daysAgo(200)}' ORDER BY id LIMIT 1`;
  const instance = sql(server, old) || UNKNOWN_ID;
  const values: Record<string, string> = {
    INSTANCE: instance,
    OLD_ID: instance,
    OLD_TIME: daysAgo(200),
    MONTH_AGO: daysAgo(29).slice(0, 10),
    BUSY: busy.id,
    QUIET: quiet.id,
    WEBHOOK: webhook.id,
  };

  const figures = new Figures(PAGES_OF_50, size);
  for (const [who, paths] of Object.entries(LISTS)) {
    const caller = TimedCaller.like(callers[who as keyof typeof LISTS]);
    for (const path of paths) {
      const filled = path.replace(/[A-Z_]{4,}/g, (word) => values[word] ?? word);
      await figures.repeat(`\`${path}\`, ${who}`, timerOf(caller, "GET", filled));
    }
    caller.close();
  }
  await busy.send("DELETE", `/api/webhooks/${webhook.id}`);
}

// Does real harm to a soak that has passed, to show that each check would have seen it.
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, until } from "../harness/index.ts";
import { sql } from "../harness/postgres.ts";
import { Dice } from "./dice.ts";
import { VERBS } from "./person.ts";
import { expectNone, type Soak } from "./soak.ts";

/** Triggers keep the records from being changed. */
const UNGUARDED = "SET session_replication_role = replica;";

const mentioning = (...texts: string[]) => expect.arrayContaining(texts.map((text) => expect.stringContaining(text)));

class AlwaysNo extends Dice {
  override oneIn(): boolean {
    return true;
  }
}

export async function expectEachCheckToFail(soak: Soak): Promise<void> {
  const { server } = soak.service;
  const [person] = soak.people;
  if (!person?.agent) throw new Error("Nobody has an agent.");
  const { agent, ledger, user } = person;
  const denied = async (verb: string) => {
    await person.turn(agent, verb, new AlwaysNo(""));
    const command = ledger.at(-1)?.command;
    return { command, id: `(SELECT id FROM permission_requests WHERE details ->> 'command' = '${command}')` };
  };

  const ignored = await denied("rogue");
  const [forgotten, unlogged] = [await denied(VERBS.asked), await denied(VERBS.denied)];
  await expect.poll(() => soak.recordFindings()).toEqual(Array(2).fill(expect.stringContaining("rogue")));
  sql(server, `${UNGUARDED} DELETE FROM permission_requests WHERE id = ${forgotten.id}`);
  sql(server, `${UNGUARDED} DELETE FROM audit_events WHERE subject_id = ${unlogged.id}`);
  sql(server, "UPDATE usage_days SET responses = 0; UPDATE usage_totals SET responses = 0");
  sql(server, `DELETE FROM destinations WHERE user_id = '${user.id}'`);
  const unsent = await denied(VERBS.asked);
  await user.ask({ details: { command: "unanswered" } });
  await until("the card", () => [...person.portal.cards.values()].some((it) => it.details.command === "unanswered"));
  expect(await soak.recordFindings()).toEqual(
    mentioning(
      `${ignored.command} ran without a recorded grant`,
      `${ignored.command} is denied, and its caller says: ran`,
      `${forgotten.command} was acknowledged as denied, and is not recorded`,
      `${unlogged.command} has 0 audit events`,
      `the webhook got no permission.settled for ${unsent.command}`,
      "responses in their usage",
      "unanswered is pending",
      "the portal still shows unanswered",
    ),
  );

  const idle = Array.from({ length: 20 }, () => connect(server.port, "127.0.0.1").on("error", () => {}));
  await Promise.all(idle.map((socket) => once(socket, "connect")));
  await user.startInstance({ session_type: "bare" });
  await expect.poll(() => soak.leakFindings()).toEqual(mentioning("processes of the kind bash", "agentwire serve has"));
  for (const socket of idle) socket.destroy();

  // Postgres refuses a directory that others can write to.
  const cluster = join(server.dataDir, "server/postgres");
  chmodSync(cluster, 0o777);
  await soak.inject("Postgres killed");
  const unserved = soak.watchService();
  soak.work();
  await until("everyone to be at work", () => soak.people.every(({ busy }) => busy.has("gate")));
  expect(unserved()).toHaveLength(soak.people.length);
  chmodSync(cluster, 0o700);
  await expectNone("The service did not recover once Postgres could start", unserved);
}

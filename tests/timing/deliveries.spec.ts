import { addWebhook, logOf } from "../e2e/deliveries.ts";
import { askToRun } from "../e2e/rules.ts";
import { expect, test, times, until } from "../harness/index.ts";
import { PushDevice, Receiver } from "../harness/receiver.ts";
import { print, time } from "./time.ts";

const BACKLOG = 1000;

test("from a request to its push and its webhook", async ({ user }) => {
  const refuse = () => askToRun(user, "rm -rf /");
  await refuse();
  await time("a request that a rule settles, with no destination", 300, refuse);
  const [phone, receiver] = [await PushDevice.of(user), await new Receiver().listen()];
  await addWebhook(user, { url: receiver.url, events: ["permission.requested"] });
  await time("the same, with a device and a webhook", 300, refuse);

  const [pushes, webhooks]: [number[], number[]] = [[], []];
  for (let run = 0; run < 50; run++) {
    const start = performance.now();
    const { id } = await askToRun(user, "git push");
    pushes.push((await phone.next()).at - start);
    webhooks.push((await receiver.next()).at - start);
    await user.decide(id, "deny");
  }
  print("from asking to the push service", pushes);
  print("from asking to the webhook's receiver", webhooks);
});

test("a backlog drains", async ({ user }) => {
  const receiver = await new Receiver().listen();
  let release = () => {};
  receiver.reply = new Promise((resolve) => {
    release = () => resolve({ status: 200 });
  });
  const { id } = await addWebhook(user, { url: receiver.url });
  await times(10, async () => {
    for (let n = 0; n < BACKLOG / 20; n++) await user.decide((await user.ask()).id, "deny");
  });
  release();
  const distinct = () => new Set(receiver.received.map(({ headers }) => headers["webhook-id"])).size;
  await time(`${BACKLOG} queued events to one webhook`, 1, () => until("all of them", () => distinct() === BACKLOG));
  await time("a page of its log", 20, async () => expect(await logOf(user, id)).toHaveLength(50));
});

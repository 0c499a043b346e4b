// Prints the figures of docs/portal.md. Nothing here asserts a time.
import type { Page } from "@playwright/test";
import { withAnswers } from "../browser/long-conversation.ts";
import { PHONE, test } from "../browser/portal.ts";
import { runTurn } from "../e2e/claude.ts";
import { share } from "../e2e/sharing.ts";
import { expect, ok, type User } from "../harness/index.ts";
import { print, time } from "./time.ts";

const RUNS = 7;
/** Lighthouse's "slow 4G": 150 ms round trips, 1.6 Mbit/s down and 750 kbit/s up. */
const SLOW_4G = { offline: false, latency: 150, downloadThroughput: 200_000, uploadThroughput: 93_750 };

function noteWhenUsable() {
  new MutationObserver(() => {
    if (document.querySelector('.decision > .button-primary:not([aria-disabled="true"])')) {
      document.body.dataset.usable ??= `${performance.now()}`;
    }
  }).observe(document, { subtree: true, attributes: true });
}

/** The time between frames while `selector` scrolls by `step` pixels in each. At 60 Hz the best is 17 ms. */
const framesOf = (page: Page, selector: string, step: number) =>
  page.locator(selector).evaluate(async (view, step) => {
    const gaps: number[] = [];
    for (let last = await new Promise(requestAnimationFrame); gaps.length < 180; view.scrollBy(0, step)) {
      const now = await new Promise(requestAnimationFrame);
      gaps.push(now - last);
      last = now;
    }
    return gaps;
  }, step);

/** Also prints the page's own processor time, which a busy machine does not stretch. */
async function frames(what: string, page: Page, selector: string, step: number) {
  const meter = await page.context().newCDPSession(page);
  await meter.send("Performance.enable", { timeDomain: "threadTicks" });
  const gaps = await framesOf(page, selector, step);
  const { metrics } = await meter.send("Performance.getMetrics");
  await meter.detach();
  const busy = metrics.find(({ name }) => name === "TaskDuration")?.value ?? Number.NaN;
  print(`${what} (${((1000 * busy) / gaps.length).toFixed(1)} ms of the main thread each)`, gaps);
}

/** From each key to the frame after it. */
async function keystrokes(page: Page, text: string) {
  await page.evaluate(() => {
    const lags: number[] = [];
    Object.assign(window, { lags });
    document.onkeydown = ({ timeStamp }) =>
      void requestAnimationFrame(() => setTimeout(() => lags.push(performance.now() - timeStamp)));
  });
  await page.keyboard.type(text, { delay: 120 });
  return page.evaluate<number[]>("lags");
}

const shown = (page: Page, selector: string, count = 1) =>
  page.waitForFunction(([selector, count]) => document.querySelectorAll(selector).length >= count, [
    selector,
    count,
  ] as const);

test("from a request's link to a usable Allow button, cold, on slow 4G", async ({ server, openBrowser }) => {
  for (const cookie of ["valid", "expired"]) {
    // One person may sign in only ten times a minute.
    const user = await server.createUser();
    const { id } = await user.ask({ operation: "Bash", details: { command: "git push --force" } });
    const samples: number[] = [];
    let bytes = 0;
    for (let run = 0; run < RUNS; run++) {
      const page = await openBrowser(PHONE);
      await page.request.post(`${user.url}/api/auth/login`, { data: { email: user.email, password: user.password } });
      if (cookie === "expired") await page.context().clearCookies({ name: /access/ });
      await page.addInitScript(noteWhenUsable);
      const network = await page.context().newCDPSession(page);
      await network.send("Network.enable");
      await network.send("Network.emulateNetworkConditions", SLOW_4G);
      await page.goto(`${user.url}/approvals/${id}`, { waitUntil: "commit" });
      await shown(page, "[data-usable]");
      samples.push(Number(await page.locator("body").getAttribute("data-usable")));
      const files = await page.evaluate(() => performance.getEntriesByType("resource").map((entry) => entry.toJSON()));
      bytes = files.filter(({ name }) => name.endsWith(".js")).reduce((sum, file) => sum + file.encodedBodySize, 0);
      await page.context().close();
    }
    print(`Allow is usable, access cookie ${cookie}, ${bytes} bytes of script`, samples);
  }
});

test("a queue of 500 instances", async ({ server, user, visit }) => {
  // Nobody may register more than 100 agents, so five people share theirs.
  const owners: User[] = [];
  for (let n = 0; n < 5; n++) owners.push(await server.createUser());
  const ownerOf = (n: number) => owners[n % owners.length] as User;
  for (let n = 0; n < 500; n++) {
    const { id } = await ok(
      ownerOf(n).api.POST("/api/instances/register", {
        body: { name: `job-${n}`, path: "/work", agent_type: "claude" },
      }),
    );
    await share(ownerOf(n), id, user, "view", "approve");
  }
  const page = await visit(user, "/");
  await time("loading 500 rows", RUNS, async () => {
    await page.goto(user.url);
    await shown(page, ".queue-row", 500);
  });
  await frames("frames while scrolling", page, "html", 120);

  let changing = true;
  const changes = (async () => {
    for (let n = 0; changing; n++) await user.decide((await ownerOf(n).ask({ session: `job-${n % 500}` })).id, "deny");
  })();
  await frames("frames while scrolling, as requests come and go without pause", page, "html", -120);
  changing = false;
  await changes;

  await page.reload();
  await shown(page, ".queue-row", 500);
  await page.getByLabel("Search").focus();
  print("a keystroke in the search", await keystrokes(page, "job-499"));
  await expect(page.locator(".queue-row")).toHaveCount(1);
});

test("a conversation of 5,000 messages", async ({ user, visit, model }) => {
  const answer = (n: number) =>
    `Step ${n} is **done**. ${"A line of an answer. ".repeat(10)}\n\n- \`src/a.rs\`\n- \`src/b.rs\`\n${n % 5 ? "" : "\n```rust\nfn main() {}\n```"}`;
  const id = await withAnswers(
    user,
    Array.from({ length: 5000 }, (_, n) => answer(n)),
  );
  const page = await visit(user, "/");
  await time("opening it", RUNS, async () => {
    await page.goto(`${user.url}/instances/${id}?tab=conversation`);
    await shown(page, ".entry", 50);
  });
  let loaded = 50;
  await time("100 earlier messages", 49, async () => {
    await page.evaluate(() => document.querySelector(".conversation")?.scrollTo(0, 0));
    loaded += 100;
    await shown(page, ".entry", loaded);
  });
  await page.evaluate(() => document.querySelector(".conversation")?.scrollTo(0, 0));
  await shown(page, ".entry", 5000);
  await frames("frames while scrolling, with all of them loaded", page, ".conversation", 120);
  await page.locator(".prompt textarea").focus();
  print("a keystroke in the prompt", await keystrokes(page, "And now the next step"));

  await page.locator(".conversation-latest").click();
  const streaming = runTurn(user, id, model.script([{ text: "The end." }]).prompt);
  await frames("frames as a turn arrives", page, ".conversation", 0);
  await streaming;
  await expect(page.locator(".entry").last()).toContainText("The end.");
});

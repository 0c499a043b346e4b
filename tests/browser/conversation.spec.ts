import { runTurn } from "../e2e/claude.ts";
import { expect } from "../harness/index.ts";
import { withAnswers } from "./long-conversation.ts";
import { button, expectUsable, PHONE, test } from "./portal.ts";

const HOSTILE = `# Plan &amp; notes

<script>window.ran = true</script>

Inline <img src="/tracked-html" onerror="window.ran = true"> and ![chart](https://example.com/tracked.png).
[script](javascript:window.ran=true) [entity](&#106;avascript:window.ran=true) [own](/tracked-link) <javascript:ran>
[manual](https://example.com/docs?a=1&amp;b=2)

| Step | State |
|---|---|
| \`build\` | **done** |

\`\`\`js
const wide = "${"x".repeat(200)}";
\`\`\``;

test("a phone opens on the conversation, whose Markdown is inert and keeps the reader's place", async ({
  user,
  visit,
  model,
}) => {
  const id = await withAnswers(
    user,
    Array.from({ length: 80 }, (_, n) => `Answer ${n}.`),
  );
  const page = await visit(user, "/settings/voice", PHONE);
  const fetched: string[] = [];
  page.on("request", (request) => fetched.push(request.url()));
  const answer = await page.goto(`${user.url}/instances/${id}`);
  expect(answer?.headers()["content-security-policy"]).toMatch(/^default-src 'self';(?!.*script-src)/);
  const messages = page.getByRole("region", { name: "Messages" });
  await expect(messages.getByText("Again", { exact: true })).toBeInViewport();

  await runTurn(user, id, model.script([{ text: HOSTILE }]).prompt);
  const last = messages.locator(".entry").last();
  await expect(last.getByRole("heading")).toHaveText("Plan & notes");
  await expect(last.getByRole("row").last().locator("strong")).toHaveText("done");
  await expect(last.locator(".hljs-keyword")).toBeInViewport();
  await expect(last).toContainText("<script>window.ran = true</script>");
  await expect(last.locator("img, script")).toHaveCount(0);
  expect(await last.getByRole("link").evaluateAll((links) => links.map((link) => link.getAttribute("href")))).toEqual([
    "https://example.com/tracked.png",
    "https://example.com/docs?a=1&b=2",
  ]);
  expect(await page.evaluate("window.ran")).toBeUndefined();
  expect(fetched.filter((url) => /tracked|TerminalView|\/terminal/.test(url))).toEqual([]);
  await expectUsable(page);

  const top = await messages.evaluate((view) => {
    view.scrollTop = 0;
    return view.querySelector(".entry p")?.textContent ?? "";
  });
  await expect(messages.getByText("Answer 0.")).toBeAttached();
  await runTurn(user, id, model.script([{ text: "Meanwhile." }]).prompt);
  await expect(last).toContainText("Meanwhile.");
  await expect(messages.getByText(top)).toBeInViewport();
  await button(page, "Latest").tap();
  await expect(last).toBeInViewport();
});

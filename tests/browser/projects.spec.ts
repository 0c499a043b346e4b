import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { createProject, reaching } from "../e2e/projects.ts";
import { GitHost } from "../harness/git-host.ts";
import { bash, expect, ok } from "../harness/index.ts";
import { button, card, connected, expectUsable, link, PHONE, submit, test } from "./portal.ts";

const changes = (page: Page) => page.getByRole("tab", { name: "Changes" }).click();
const file = (page: Page, path: string) => page.getByRole("region", { name: path, exact: true });

test("from a clone to a pushed branch, with two Claudes and a review on a phone", async ({
  startServer,
  visit,
  model,
}) => {
  test.slow();
  const host = await GitHost.start();
  try {
    const url = host.create("app", {
      "src/login.ts": 'export const greeting = "hello";\n',
      "old.txt": "kept\n",
      ".mcp.json": '{"mcpServers": {"tickets": {"command": "ticket-server"}}}',
    });
    const user = await (await startServer(reaching(host, model))).createUser();
    const desk = await visit(user, "/settings/git");
    await expect(desk.getByText(/^ssh-ed25519 /)).toBeVisible();
    await desk.getByRole("list", { name: "Git" }).getByRole("button", { name: "Change" }).click();
    await submit(desk, "Save", { Name: "User A", Email: "a@example.com" });
    await link(desk, "Projects").click();
    await button(desk, "New project").click();
    await submit(desk, "Create", { Address: url });
    await button(desk, "Review").click();
    await expect(desk.getByRole("dialog")).toContainText(/MCP server.*tickets.*ticket-server/s);
    await expectUsable(desk);
    const projectPage = desk.url();

    const start = async (branch: string, command: string) => {
      await desk.goto(projectPage);
      await link(desk, "New instance").click();
      const { prompt } = model.script([bash(command), { text: `Done on ${branch}.` }]);
      await submit(desk, "Start", { Name: branch, Branch: branch, "First prompt": prompt });
      await button(desk, "Allow").click();
      await expect(card(desk)).toBeHidden();
      return user.waitForTurn(desk.url().split("/").at(-1) as string, 1);
    };
    const docs = await start("docs", "echo docs > README.md");
    const login = await start(
      "fix-login",
      "sed -i s/hello/welcome/ src/login.ts; mv old.txt new.txt; head -c 9 /dev/zero > logo.png",
    );
    expect((await user.instance(docs.id)).status).toBe("running");

    const phone = await visit(user, `/instances/${login.id}`, PHONE);
    await changes(phone);
    await expect(file(phone, "src/login.ts").locator(".hljs-string")).toHaveText(['"hello"', '"welcome"']);
    await expect(file(phone, "new.txt")).toContainText(/old.txt → new.txt\s*renamed/);
    await expect(file(phone, "logo.png")).toContainText("Binary");
    await expect(file(phone, "README.md")).toBeHidden();

    const play = model.script([bash("echo '// Shown once.' >> src/login.ts"), { text: "Explained." }]);
    await file(phone, "src/login.ts").getByRole("button", { name: "Comment on line 1" }).tap();
    await phone.getByLabel("Your comment on line 1").fill(`Explain this. ${play.prompt}`);
    await expectUsable(phone);
    await button(phone, "Send 1 comment").tap();
    await button(phone, "Send as one prompt").tap();
    await button(phone, "Allow").tap();
    await expect(file(phone, "src/login.ts")).toContainText("// Shown once.");
    expect(play.requests[0]?.texts.join()).toContain(
      'src/login.ts, line 1:\n> export const greeting = "welcome";\nExplain this.',
    );

    const [patch] = await Promise.all([phone.waitForEvent("download"), button(phone, "Download the patch").tap()]);
    expect(readFileSync(await patch.path(), "utf8")).toContain("GIT binary patch");
    await button(phone, "Commit").tap();
    await submit(phone, "Commit", { Message: "Welcome people" });
    await button(phone, "Push 1").tap();
    await submit(phone, "Push");
    await expect(phone.getByText("Pushed fix-login.")).toBeVisible();
    expect(host.sh("cd app.git; git log -1 --format='%an <%ae> %s' fix-login; git show fix-login:src/login.ts")).toBe(
      'User A <a@example.com> Welcome people\nexport const greeting = "welcome";\n// Shown once.',
    );

    await phone.goto(projectPage);
    const worktree = phone.getByRole("listitem").filter({ hasText: "1 uncommitted file" });
    await worktree.getByRole("button", { name: "Remove" }).tap();
    await expect(phone.getByRole("dialog")).toContainText(/would be stopped.*docs.*Uncommitted.*README.md/s);
    await expectUsable(phone);
    await button(phone, "Remove anyway").tap();
    await expect(worktree).toBeHidden();
  } finally {
    host.stop();
  }
});

test("a pasted image reaches the instance, and a long diff is made as it is scrolled", async ({ user, visit }) => {
  const shell = await user.shell({ project_id: (await createProject(user, "long")).id, branch: "work" });
  await shell.run("seq 20000 >long.txt; seq 100000 >longer.txt");
  const page = await visit(user, `/instances/${shell.instance.id}`);
  await connected(page);
  await page.getByRole("textbox", { name: "Terminal input" }).evaluate((terminal) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([Uint8Array.of(137, 0, 255)], "image.png", { type: "image/png" }));
    terminal.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  await expect(page.getByLabel("Prompt")).toHaveValue(`${shell.instance.path}/.uploads/image.png `);
  expect([...readFileSync(user.hostPath(shell.instance, ".uploads/image.png"))]).toEqual([137, 0, 255]);

  await changes(page);
  await expect(file(page, "long.txt").getByText("@@ -0,0 +1,20000 @@")).toBeVisible();
  await button(page, "Show this large diff").click();
  await expect(file(page, "longer.txt")).toContainText("@@ -0,0 +1,100000 @@");
  await expect(file(page, "long.txt").locator(".diff-line").last()).toContainText("20000");
  expect(await page.locator(".diff-line").count()).toBeLessThan(1000);

  await button(page, "Worktree").click();
  await button(page, "Fork").click();
  await expect(page.getByText("work-fork", { exact: true })).toBeVisible();
  expect((await ok(user.api.GET("/api/instances"))).items).toHaveLength(2);
});

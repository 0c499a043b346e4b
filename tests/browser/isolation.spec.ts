import { ROWS } from "../e2e/isolation/rows.ts";
import { expect } from "../harness/index.ts";
import { button, expectUsable, test } from "./portal.ts";

test("the admin sees what held on this machine, the runners and the agents' versions", async ({
  startServer,
  visit,
}) => {
  const server = await startServer(ROWS["uids and Landlock"]());
  await (await server.createUser()).shell();
  const page = await visit(await server.admin(), "/admin/isolation");
  await expect(page.getByRole("region", { name: "Boundary" })).toContainText("can reach each other's ports");

  const check = page.getByRole("region", { name: "Isolation check" });
  const attempts = check.getByRole("list", { name: "Another user" }).getByRole("listitem");
  await expect(attempts.filter({ hasText: "Read their home" })).toHaveText(/Permission deniedHeld$/);
  await expect(attempts.filter({ hasText: "Connect to their port" })).toHaveText(/Open$/);
  const checked = check.locator("time");
  const first = (await checked.getAttribute("datetime")) ?? "";
  await button(page, "Check again").click();
  await expect(checked).not.toHaveAttribute("datetime", first);

  const runners = page.getByRole("list", { name: "Runners" }).getByRole("listitem");
  await expect(runners.filter({ hasText: "User 1" })).toHaveText(/1 instance · uid \d+ · version .*Running$/);
  await expect(page.getByRole("list", { name: "Agent versions" })).toContainText(
    /Claude CodeWithout bubblewrap.*\d+\.\d+\.\d+Codex/,
  );
  await expectUsable(page);
});

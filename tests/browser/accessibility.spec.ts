import { expect } from "../harness/index.ts";
import { button, DESKTOP, expectUsable, PHONE, test } from "./portal.ts";

for (const [colorScheme, device] of [
  ["light", PHONE],
  ["dark", DESKTOP],
] as const) {
  test(`every page fits and passes axe: ${colorScheme}, ${device.viewport.width} px`, async ({ server, visit }) => {
    const admin = await server.createUser({ admin: true });
    const { id } = await admin.startInstance({ session_type: "bare" });
    const details = { file_path: `/srv/${"long".repeat(30)}`, old_string: "old\u202e", new_string: "new\n".repeat(40) };
    const [pending, settled] = [await admin.ask({ session: id, operation: "Edit", details }), await admin.ask()];
    await admin.decide(settled.id, "deny", "not today");
    await admin.createToken("read", "instances");

    const page = await visit(admin, "/", { ...device, colorScheme, reducedMotion: "reduce" });
    const landmarks = {
      "/": "Show all",
      "/instances/new": "First prompt",
      [`/instances/${id}`]: "Connected",
      [`/approvals/${pending.id}`]: "Show all",
      [`/approvals/${settled.id}`]: "not today",
      "/projects": "No projects yet",
      "/usage": "Add a price",
      "/rules": "Add a team rule",
      "/audit": "token.created",
      "/admin": "Private network",
      "/nowhere": "There is no page",
      "/sign-in": "Password",
      "/invite#secret": "Password",
      "/setup#secret": "already set up",
      "/settings": "Never used",
    };
    for (const [path, text] of Object.entries(landmarks)) {
      await page.goto(server.url + path);
      await expect(page.getByText(text).first()).toBeVisible();
      await expectUsable(page);
    }
    await button(page, "New token").click();
    await expectUsable(page);
  });
}

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Client, expect, ok, Program, processesWith, REPOSITORY, test, User } from "../harness/index.ts";

test("the demo asks for approval at once and after any prompt, and leaves nothing behind", async () => {
  const demo = new Program([process.execPath, "--import", "tsx", "tests/demo/main.ts"], process.env, REPOSITORY);
  let dir: string;
  try {
    const url = await demo.printed(/Open +(\S+)/);
    const body = { email: await demo.printed(/Email +(\S+)/), password: await demo.printed(/Password +(\S+)/) };
    dir = await demo.printed(/removes (\S+)/);
    const { user, access_token: token } = await ok(new Client(url).api.POST("/api/auth/login", { body }));
    const visitor = new User(url, { ...body, id: user.id, token, home: join(dir, "data/homes", user.id) }, {});
    expect((await ok(visitor.api.GET("/api/system"))).boundary.network).toBe("offline");

    const first = await visitor.pendingRequest();
    const id = first.instance_id ?? "";
    await visitor.decide(first.id, "allow");
    const instance = await visitor.waitForTurn(id, 1);
    expect(instance.last_turn?.message).toContain("You allowed it");

    const { turn } = await visitor.prompt(id, "anything at all");
    await visitor.decide((await visitor.pendingRequest()).id, "deny", "once is enough");
    expect((await visitor.waitForTurn(id, turn)).last_turn?.message).toContain("once is enough");
    expect(readFileSync(visitor.hostPath(instance, "hello.txt"), "utf8")).toBe("Hello from AgentWire\n");
    expect(processesWith(dir)).not.toEqual([]);
  } finally {
    await demo.kill("SIGINT");
  }

  expect(await demo.outcome()).toMatchObject({ code: 0, stderr: "" });
  expect(existsSync(dir)).toBe(false);
  await expect.poll(() => processesWith(dir)).toEqual([]);
});

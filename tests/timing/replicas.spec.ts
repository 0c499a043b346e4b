// What a second replica costs. Nothing here asserts a time.
import { ok, User } from "../harness/index.ts";
import { test } from "../harness/postgres.ts";
import { time } from "./time.ts";

test("a decision and a start, with one replica and with two", async ({ postgres, startServer }) => {
  const env = { DATABASE_URL: postgres.url };
  const first = await startServer({ env });
  const user = await first.createUser();
  await user.shell();
  const measure = async (label: string, other: User) => {
    const events = await other.events();
    await time(`a request is raised, seen, decided and answered, ${label}`, 100, async () => {
      const seen = new Promise<string>((resolve) => {
        const look = (json: Buffer) => {
          const { type, data } = JSON.parse(json.toString());
          if (type !== "permission.requested") return;
          events.socket.off("message", look);
          resolve(data.id);
        };
        events.socket.on("message", look);
      });
      const answer = ok(user.api.POST("/api/permissions/request", { body: { operation: "deploy" } }));
      await Promise.all([answer, other.decide(await seen, "allow")]);
    });
    await time(`a shell is created and stopped, ${label}`, 30, async () => {
      await other.act((await user.createInstance({ session_type: "bare" })).id, "stop");
    });
  };
  await measure("on one replica", user);
  const second = await startServer({ env, beside: first });
  await measure("across two", new User(second.url, user, user.options));
});

import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bash, expect, Hold, ok, Program, REPOSITORY, type Server, test, times, type User } from "../harness/index.ts";
import { createProject } from "./projects.ts";
import { serviceUser } from "./sharing.ts";

/** A way to the server on which the answer to the first creation of an instance is lost. */
async function lossyRoute(server: Server) {
  const route = { url: "", creations: 0, close: () => proxy.close() };
  const proxy = createServer((near) => {
    const far = connect(server.port, "127.0.0.1");
    near.once("data", (head) => {
      const isFirst = head.includes("POST /api/instances HTTP") && ++route.creations === 1;
      if (isFirst) far.once("data", () => near.destroy());
      else far.pipe(near);
    });
    near.pipe(far);
    for (const socket of [near, far]) socket.on("error", () => {});
    near.on("close", () => far.destroy());
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  route.url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  return route;
}

function runJob(ci: User, args: string[], env: Record<string, string> = {}) {
  const directory = mkdtempSync(join(tmpdir(), "job-"));
  const given = { PATH: process.env.PATH, AGENTWIRE_URL: ci.url, AGENTWIRE_TOKEN: ci.token, ...env };
  const outcome = new Program([join(REPOSITORY, "examples/ci-job.sh"), ...args], given, directory).outcome();
  return { outcome, patch: () => readFileSync(join(directory, "changes.patch"), "utf8") };
}

const instancesOf = async (ci: User) => (await ok(ci.api.GET("/api/instances"))).items;

test("the example CI job survives a lost answer, is approved by a person, and ends", async ({
  server,
  user,
  model,
}) => {
  const ci = await serviceUser(server, await server.admin(), user);
  const [project, route] = await Promise.all([createProject(ci, "app"), lossyRoute(server)]);
  const play = model.script([bash("echo fixed > fix.txt"), { text: "I added fix.txt." }]);
  const prompt = `${play.prompt} with "quotes", $(words) and\na second line`;

  const job = runJob(ci, [project.id, "41", prompt], { AGENTWIRE_URL: route.url });
  await user.decide((await user.pendingRequest()).id, "allow");
  const { code, stdout, stderr } = await job.outcome;
  route.close();

  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "I added fix.txt.\n" });
  expect(stderr).toMatch(/^\w+ fix\.txt$/m);
  expect(job.patch()).toContain("+fixed");
  expect(route.creations).toBe(2);
  expect(await instancesOf(ci)).toMatchObject([{ name: "ci-41", branch: "ci/41", status: "stopped" }]);

  await test.step("run again, it gives the same result and starts nothing", async () => {
    const again = runJob(ci, [project.id, "41", prompt]);
    expect(await again.outcome).toMatchObject({ code: 0, stdout });
    expect(again.patch()).toBe(job.patch());
    expect(await instancesOf(ci)).toHaveLength(1);
  });

  await test.step("a refusal ends it with the cause", async () => {
    const refused = await runJob(ci, [project.id, "41", "another prompt"]).outcome;
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/422 .*Idempotency-Key/) });
  });

  await test.step("out of time, it fails and stops its agent", async () => {
    const hold = new Hold();
    const late = await runJob(ci, [project.id, "42", model.script([{ hold }]).prompt], { TIMEOUT_SECONDS: "1" })
      .outcome;
    hold.release();
    expect(late).toMatchObject({ code: 1, stderr: expect.stringContaining("did not finish in time") });
    expect((await instancesOf(ci))[0]).toMatchObject({ name: "ci-42", status: "stopped" });
  });
});

test("a retry that comes while the first try is checking out its branch gets the same instance", async ({ user }) => {
  const json = { session_type: "bare", project_id: (await createProject(user, "app")).id, branch: "ci/7" };
  const answers = await times(4, () =>
    user.send("POST", "/api/instances", { json, headers: { "idempotency-key": "7" } }),
  );
  const instances = await instancesOf(user);
  expect(instances).toHaveLength(1);
  expect(answers.map(({ json }) => json.id ?? json.detail)).toEqual(answers.map(() => instances[0]?.id));
});

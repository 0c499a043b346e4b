import { bash, type Client, expect, expectProblem, ok, type Schemas, test, type User } from "../harness/index.ts";
import { External } from "./external.ts";
import { createProject } from "./projects.ts";
import { auditOf, sendDecision } from "./rules.ts";

type Instance = Schemas["Instance"];

const start = (client: Client, json: Schemas["NewInstance"]) =>
  client.send<Instance>("POST", "/api/instances", { json });
const prefer = (user: User, body: Schemas["Choices"]) => ok(user.api.PUT("/api/me/preferences", { body }));
const saveRole = (user: User, name: string, heading: string) =>
  ok(user.api.PUT("/api/me/roles/{name}", { params: { path: { name } }, body: { source: `---\n${heading}\n---\n` } }));

test("a worker is never looser than its parent, and is all that the parent reaches", async ({
  server,
  user,
  model,
}) => {
  await saveRole(user, "careful", "disallowedTools: Write");
  await prefer(user, { roles: ["agentwire", "careful"] });
  const { id: parentId, client: parent } = await External.register(server, user);
  await prefer(user, { mode: "bypass" });
  const [sibling, project] = await Promise.all([user.shell(), createProject(user, "app")]);

  for (const [json, cause] of [
    [{ mode: "bypass" }, /parent runs in `prompted`/],
    [{ session_type: "claude-bypass" }, /parent runs in `prompted`/],
    [{ session_type: "bare" }, /plain shell/],
    [{ agent_type: "bare" }, /plain shell/],
    [{ project_id: project.id }, /parent's project/],
  ] as const) {
    expectProblem(await start(parent, json), 403, cause);
  }
  const write = { name: "Write", input: { file_path: "made.txt", content: "x" } };
  const play = model.script([{ tools: [write] }, bash("touch asked.txt")]);
  const { json: worker } = await start(parent, { name: "helper", prompt: play.prompt });
  expect(worker).toMatchObject({ parent_id: parentId, mode: "prompted", roles: ["worker"] });

  // The write was refused unasked, so the first request is the next call's.
  const request = await user.pendingRequest(worker.id);
  expect(request.details.command).toBe("touch asked.txt");
  expectProblem(await sendDecision(parent, request.id, { decision: "allow" }), 403);
  expectProblem(await parent.send("GET", `/api/permissions/${request.id}`), 404);
  await user.decide(request.id, "deny");

  const listed = await parent.send<{ items: Instance[] }>("GET", "/api/instances");
  expect(listed.json.items.map(({ name }) => name)).toEqual(["helper"]);
  for (const route of ["", "/output", "/wait"]) {
    expect((await parent.send("GET", `/api/instances/${worker.id}${route}`)).status).toBe(200);
    expectProblem(await parent.send("GET", `/api/instances/${sibling.instance.id}${route}`), 404);
  }
  const json = { text: "touch typed.txt" };
  expectProblem(await parent.send("POST", `/api/instances/${sibling.instance.id}/prompt`, { json }), 404);
  for (const route of ["shell", "fork", "restart", "files?name=a"]) {
    expectProblem(await parent.send("POST", `/api/instances/${worker.id}/${route}`), 403);
  }
  for (const route of ["/api/instances/register", "/api/instances/preview"])
    expectProblem(await parent.send("POST", route), 403);

  // Its keys go nowhere: `!` would run a command outside the gate.
  const [watched, owners] = [await parent.terminal(worker.id), await user.terminal(worker.id)];
  watched.type("from the parent");
  await new Promise((resolve) => watched.socket.once("pong", resolve).ping());
  owners.type("from the owner");
  expect(await user.waitForOutput(worker.id, "from the owner")).not.toContain("from the parent");

  expect((await parent.send("POST", `/api/instances/${worker.id}/stop`)).json.status).toBe("stopped");
  expect((await user.act(worker.id, "restart")).mode).toBe("prompted");
  const [created] = await auditOf(user, `action=instance.created&instance_id=${worker.id}`);
  expect(created?.details).toMatchObject({ by_instance: parentId });
});

test("without the role, an instance starts nothing", async ({ server, user }) => {
  const { client } = await External.register(server, user);
  expectProblem(await start(client, {}), 403, /role `agentwire`/);
  expectProblem(await client.send("GET", "/api/instances"), 403, /role `agentwire`/);
});

test("a parent that was tightened cannot prompt a looser worker @long", async ({ server, user }) => {
  await prefer(user, { roles: ["agentwire"] });
  const { json: worker } = await start((await External.register(server, user, { external_id: "one" })).client, {});
  await prefer(user, { roles: ["agentwire"], mode: "restricted" });
  const { client } = await External.register(server, user, { external_id: "one" });
  const prompted = await client.send("POST", `/api/instances/${worker.id}/prompt`, { json: { text: "Go." } });
  expectProblem(prompted, 403, /more than its parent/);
});

test("workers are capped in number and in depth @long", async ({ server, user, model }) => {
  await prefer(user, { roles: ["agentwire"] });
  const { client: top } = await External.register(server, user);
  const nextLevel = async (parent: Client) => {
    const play = model.script([bash("printenv AGENTWIRE_TOKEN")]);
    const { json: worker } = await start(parent, { roles: ["agentwire"], prompt: play.prompt });
    await user.decide((await user.pendingRequest(worker.id)).id, "allow");
    await user.waitForTurn(worker.id, 1);
    return server.client(play.results[0]?.text.trim());
  };
  expectProblem(await start(await nextLevel(await nextLevel(top)), {}), 409, /2 levels deep/);

  const answers = await Promise.all(Array.from({ length: 9 }, () => start(top, {})));
  expect(answers.filter(({ status }) => status === 201)).toHaveLength(7);
  for (const answer of answers.filter(({ status }) => status !== 201)) expectProblem(answer, 409, /8 workers/);
});

test("a coordinator runs a worker with the commands that its role teaches @long", async ({ user, model }) => {
  const project = await createProject(user, "app");
  const role = (await ok(user.api.GET("/api/roles"))).items.find(({ name }) => name === "agentwire");
  const taught = [...(role?.instructions ?? "").matchAll(/^ {4}(agentwire [^#]*)/gm)].map(([, line]) => line ?? "");
  const [task, text] = [model.script([{ text: "The task is done." }]), model.script([{ text: "So is this." }])];
  const filled = taught.map((line) =>
    line.replace("NAME", "work/part").replace("TASK", task.prompt).replace("TEXT", text.prompt),
  );
  const play = model.script([...filled, "agentwire new -s shell --bare"].map((line) => bash(`${line}; echo exit $?`)));
  const { id } = await user.createInstance({
    project_id: project.id,
    roles: ["agentwire"],
    mode: "bypass",
    prompt: play.prompt,
  });
  await user.waitForTurn(id, 1);

  const said = play.results.map(({ text }) => text);
  expect(
    said.map((text) => /exit (\d+)/.exec(text)?.[1]),
    said.join("\n"),
  ).toEqual(["0", "0", "0", "0", "0", "0", "1"]);
  expect(said[2]).toContain("The task is done.");
  expect(said[6]).toContain("plain shell");
  const [worker] = (await ok(user.api.GET("/api/instances"))).items;
  expect(worker).toMatchObject({
    parent_id: id,
    project_id: project.id,
    branch: "part",
    mode: "prompted",
    status: "stopped",
  });
});

import { once } from "node:events";
import { type Answer, cookiesOf, expect, expectProblem, holdings, test, UNKNOWN_ID } from "../harness/index.ts";
import { documentedOperations, furnish, OPERATIONS, perform, ROLE, VARIABLE, type World } from "./operations.ts";

const SCOPES = ["read", "instances", "request", "approve", "admin"] as const;
const entries = Object.entries(OPERATIONS);
/** Every user has their own thing of such a name. */
const isNamed = (id?: string) => id === VARIABLE || id === ROLE;

function expectSuccess({ status, text }: Answer): void {
  expect([101, 200, 201, 202, 204], text).toContain(status);
}

/** Checks the answer to someone who may make the call, and says whether it was made. */
function expectAdmitted(name: string, answer: Answer): boolean {
  const declined = OPERATIONS[name]?.declined;
  if (declined) expectProblem(answer, [409, 422], declined);
  else expectSuccess(answer);
  return !declined;
}

function expectNothingOf({ owner, instance, stoppedInstance, request, token }: World, answer: Answer): void {
  for (const mark of [owner.id, owner.email, instance, stoppedInstance, request, token]) {
    expect(answer.text).not.toContain(mark);
  }
}

/** A call that succeeds may use up what the next one needs. */
const usesUp = (name: string) => !name.startsWith("GET") && OPERATIONS[name]?.access.startsWith("own");

test("every operation is tried by nobody, by another user and by its owner", async ({
  server,
  user,
  other,
  startServer,
}) => {
  const documented = await documentedOperations(server);
  expect([...documented.keys()].sort(), "each operation has cases").toEqual(Object.keys(OPERATIONS).sort());
  const [nobody, admin] = [server.client(), await server.admin()];
  let world = await furnish(server, user);

  for (const [name, { access, scopes, namesEveryone, call, unlock, socket }] of entries) {
    await test.step(name, async () => {
      const valid = call?.(world) ?? {};
      const state = async () => [await holdings(world.owner), (await admin.send("GET", "/api/users")).json];
      const before = await state();

      const anonymous = await perform(nobody, name, valid);
      const stranger = await perform(await server.signIn(other.email, other.password), name, valid);
      if (access === "public") expectAdmitted(name, anonymous);
      else expectProblem(anonymous, access === "secret" ? [401, 403, 409] : 401);
      if (access === "public" || access === "own") expectAdmitted(name, stranger);
      if (access === "secret") expectProblem(stranger, anonymous.status);
      if (access === "admin") expectProblem(stranger, 403, /admin/);
      if (access === "owned") {
        // An admin knows of every instance, and of nothing else that is someone's own.
        const namesInstance = name.includes("/api/instances/");
        if (!scopes?.includes("admin")) expectProblem(await perform(admin, name, valid), namesInstance ? 403 : 404);
        // The stranger has put a variable or a role of that name by now, and deletes their own.
        expect(stranger.status).toBe(isNamed(valid.id) ? 204 : 404);
      }
      // A refusal may repeat the id that it was given.
      if (access !== "owned" && !namesEveryone)
        for (const answer of [anonymous, stranger]) expectNothingOf(world, answer);
      expect(await state(), "nothing has changed").toEqual(before);

      const key = await unlock?.(world, () => startServer({ admin: false }));
      const entitled = key ? (key.server ?? server).client() : access === "admin" ? admin : world.owner;
      const json = valid.json && { ...valid.json, ...key?.json };
      const control = await perform(entitled, name, { ...valid, headers: key?.headers, json });
      if (!expectAdmitted(name, control)) return;
      expect(control.status === 101).toBe(socket ?? false);
      expect(documented.get(name)?.responses).toHaveProperty(`${control.status}`);
      if (usesUp(name)) world = await furnish(server, user);
    });
  }
});

test("another user's thing looks like one that does not exist", async ({ server, user, other }) => {
  const world = await furnish(server, user);
  for (const [name, { access, call }] of entries) {
    const valid = call?.(world);
    if (access !== "owned" || !valid?.id || isNamed(valid.id)) continue;
    const theirs = await perform(other, name, valid);
    const missing = await perform(other, name, { ...valid, id: UNKNOWN_ID });
    expect(theirs.text.replaceAll(valid.id, UNKNOWN_ID), name).toBe(missing.text);
  }
  const filtered = await other.send("GET", `/api/permissions?instance_id=${world.instance}`);
  expect(filtered.text).not.toContain(world.request);
});

test("an API token does what its scopes say, and no more", async ({ server }) => {
  const user = await server.createUser({ admin: true });
  const tokenWith = async (...scopes: (typeof SCOPES)[number][]) =>
    server.client((await user.createToken(...scopes)).token);
  let world = await furnish(server, user);

  for (const [name, { access, scopes = [], call }] of entries) {
    if (access === "public" || access === "secret") continue;
    await test.step(name, async () => {
      const otherScopes = SCOPES.filter((scope) => !scopes.includes(scope));
      if (otherScopes.length > 0) {
        const lacking = await tokenWith(...otherScopes);
        const before = await holdings(user);
        expectProblem(await perform(lacking, name, call?.(world) ?? {}), 403, /scope|login/);
        expect(await holdings(user), "nothing has changed").toEqual(before);
      }
      for (const scope of scopes) {
        expectAdmitted(name, await perform(await tokenWith(scope), name, call?.(world) ?? {}));
        if (usesUp(name)) world = await furnish(server, user);
      }
    });
  }
  await user.stopInstances();
});

test("a token that may only read watches a terminal, and cannot type in it", async ({ server, user }) => {
  const shell = await user.shell();
  const watcher = await server.client((await user.createToken("read")).token).terminal(shell.instance.id);
  watcher.type("touch typed\r");
  // The pong says that the server has taken the keys.
  watcher.socket.ping();
  await once(watcher.socket, "pong");

  shell.terminal.type("echo seen $((6 * 7))\r");
  await watcher.waitForText("seen 42");
  expect((await shell.run("ls")).output).toBe("");
  expect(await user.output(shell.instance.id)).not.toContain("touch");
});

test("the admin scope is nothing without the admin flag", async ({ user }) => {
  const answer = await user.send("POST", "/api/tokens", { json: { name: "ambitious", scopes: ["admin"] } });
  expectProblem(answer, [403, 422], /admin/);
});

test("an instance's token asks for itself, never decides, and dies with the instance", async ({ server, user }) => {
  const sibling = await furnish(server, user);
  const shell = await user.shell();
  const { id } = shell.instance;
  const agent = server.client((await shell.run('printf %s "$AGENTWIRE_TOKEN"')).output);
  const asked = await agent.send("POST", "/api/permissions/request?wait=0", { json: { operation: "x", timeout: 600 } });
  expect(asked.json).toMatchObject({ status: "pending", instance_id: id, source: "api" });
  const own = { ...sibling, instance: id, request: `${asked.json.id}` };

  for (const [name, { access, forInstance, call }] of entries) {
    if (access === "public" || access === "secret") continue;
    await test.step(name, async () => {
      const before = await holdings(user);
      expectProblem(await perform(agent, name, call?.(sibling) ?? {}), [403, 404]);
      if (!forInstance) expectProblem(await perform(agent, name, call?.(own) ?? {}), 403);
      expect(await holdings(user), "nothing has changed").toEqual(before);
      if (forInstance) expectAdmitted(name, await perform(agent, name, call?.(own) ?? {}));
    });
  }

  const readRequest = () => agent.send("GET", `/api/permissions/${own.request}`);
  await user.act(id, "stop");
  expectProblem(await readRequest(), 401);
  await user.act(id, "restart");
  await user.waitForInstance(id, { status: "running" });
  expectProblem(await readRequest(), 401);
});

test("a foreign Origin is refused on every route, sockets too", async ({ server, user }) => {
  const world = await furnish(server, user);
  const login = await server
    .client()
    .send("POST", "/api/auth/login", { json: { email: user.email, password: user.password } });
  const from = (origin: string) => server.client(undefined, { headers: { ...cookiesOf(login), origin } });
  const foreign = ["https://example.com", "null", `http://127.0.0.1:${server.port + 1}`, `${server.url}.example.com`];
  const before = await holdings(user);

  for (const [name, { call, socket }] of entries) {
    await test.step(name, async () => {
      for (const origin of foreign) {
        const answer = await perform(from(origin), name, call?.(world) ?? {});
        expectProblem(answer, 403, /foreign_origin/);
        expect(answer.headers).not.toHaveProperty("access-control-allow-origin");
      }
      if (socket) expectSuccess(await perform(from(server.url), name, call?.(world) ?? {}));
    });
  }
  expect(await holdings(user), "nothing has changed").toEqual(before);
  expectSuccess(await from(server.url).send("POST", "/api/auth/logout"));
});

import { ADMIN, byId, expect, expectProblem, ok, secretOf, statusesOf, test, times } from "../harness/index.ts";

const password = "a password of some length";

test("the set-up link makes one admin, however many race for it", async ({ startServer }) => {
  const server = await startServer({ admin: false });
  const secret = secretOf(server.setupLink);
  const setUp = (change: object) =>
    server.client().send("POST", "/api/setup", { json: { secret, ...ADMIN, name: "Admin", ...change } });

  expectProblem(await setUp({ secret: "a guess" }), [401, 403], /link|secret/);
  expectProblem(await setUp({ password: "short" }), 422, /password/);
  expect(await ok(server.client().api.GET("/api/setup"))).toEqual({ required: true });

  const answers = await times(6, (n) => setUp({ email: `admin${n}@example.com` }));
  const winner = answers.findIndex(({ status }) => status === 201);
  for (const answer of answers.toSpliced(winner, 1)) expectProblem(answer, [401, 403, 409]);
  const admin = await server.signIn(`admin${winner}@example.com`, ADMIN.password);
  expect((await ok(admin.api.GET("/api/users"))).items).toMatchObject([{ id: admin.id, admin: true }]);

  await server.kill();
  await server.start();
  expect(server.stdout).not.toContain("/setup");
  expectProblem(await setUp({}), [401, 403, 409]);
  expect(server.log).not.toContain(secret);
});

test("the environment makes the first admin only, and the last admin stays", async ({ startServer }) => {
  const server = await startServer();
  expect(server.stdout).not.toContain("/setup");
  await server.kill();
  Object.assign(server.env, { AGENTWIRE_ADMIN_EMAIL: "late@example.com", AGENTWIRE_ADMIN_PASSWORD: password });
  await server.start();
  const first = await server.admin();
  expect((await ok(first.api.GET("/api/users"))).items).toMatchObject([{ email: ADMIN.email, admin: true }]);

  for (const json of [{ admin: false }, { disabled: true }]) {
    expectProblem(await first.send("PATCH", `/api/users/${first.id}`, { json }), 409, /admin/);
  }

  const admins = [first, await server.createUser({ admin: true })];
  const resignations = admins.map((admin) => admin.send("PATCH", `/api/users/${admin.id}`, { json: { admin: false } }));
  expect(statusesOf(await Promise.all(resignations))).toEqual([200, 409]);
  expect(statusesOf(await Promise.all(admins.map((admin) => admin.send("GET", "/api/users"))))).toEqual([200, 403]);
});

test("an invite sets a password once", async ({ server }) => {
  const admin = await server.admin();
  const email = "invited@example.com";
  const invited = await ok(admin.api.POST("/api/users", { body: { email, name: "Invited" } }));
  const secret = secretOf(invited.invite_url);
  const accept = (password: string) => server.client().send("POST", "/api/auth/invite", { json: { secret, password } });

  expectProblem(await server.client().send("POST", "/api/auth/login", { json: { email, password: "" } }), 401);
  expectProblem(await accept("short"), 422, /password/);

  const answers = await times(4, (n) => accept(`${password} ${n}`));
  const winner = answers.findIndex(({ status }) => status === 200);
  for (const answer of answers.toSpliced(winner, 1)) expectProblem(answer, [401, 403], /invite|link/);
  expect((await server.signIn(email, `${password} ${winner}`)).id).toBe(invited.id);
});

test("an email ignores case and outer spaces", async ({ server }) => {
  const admin = await server.admin();
  const create = (email: string) => admin.send("POST", "/api/users", { json: { email, name: "Mixed", password } });

  const created = await create("  Mixed.Case@Example.com ");
  expect(created.json).toMatchObject({ email: "mixed.case@example.com", admin: false, invite_url: null });
  expect((await server.signIn(" MIXED.case@example.COM  ", password)).id).toBe(created.json.id);
  expectProblem(await create("mixed.case@EXAMPLE.com"), 409, /email/);
});

test("a wrong password and an unknown email get the same answer", async ({ server, user }) => {
  const signIn = (email: string) => server.client().send("POST", "/api/auth/login", { json: { email, password } });
  const wrong = await signIn(user.email);
  expectProblem(wrong, 401, /password/);
  expect((await signIn("nobody@example.com")).json).toEqual(wrong.json);
});

test("guessing one account is limited, and does not lock out its owner", async ({ server, user }) => {
  const guesser = server.client();
  const guess = (password: string, headers = {}) =>
    guesser.send("POST", "/api/auth/login", { json: { email: user.email.toUpperCase(), password }, headers });

  const answers = await times(20, (n) => guess(`guess ${n}`, { "x-forwarded-for": `127.9.0.${n}` }));
  expect(statusesOf(answers)).toEqual([...Array(10).fill(401), ...Array(10).fill(429)]);
  const limited = answers.find(({ status }) => status === 429) ?? (await guess(user.password));
  expectProblem(limited, 429);
  expect(Number(limited.headers["retry-after"])).toBeGreaterThan(0);
  expect((await server.signIn(user.email, user.password)).id).toBe(user.id);
});

test("guessing many accounts from one address is limited", async ({ server }) => {
  const guesser = server.client();
  const answers = await times(80, (n) =>
    guesser.send("POST", "/api/auth/login", { json: { email: `guess${n}@example.com`, password } }),
  );
  expect(new Set(statusesOf(answers))).toEqual(new Set([401, 429]));
});

test("a change to the admin flag applies to logins and tokens that already exist", async ({ server }) => {
  const deputy = await server.createUser({ admin: true });
  const callers = [deputy, server.client((await deputy.createToken("admin")).token)];
  for (const caller of callers) expect((await caller.send("GET", "/api/users")).status).toBe(200);

  await ok((await server.admin()).api.PATCH("/api/users/{id}", { ...byId(deputy.id), body: { admin: false } }));
  for (const caller of callers) expectProblem(await caller.send("GET", "/api/users"), 403, /admin/);
});

test("an admin's token manages members, but cannot make itself an admin's login", async ({ server }) => {
  const admin = await server.admin();
  const script = server.client((await admin.createToken("admin")).token);
  const [member, deputy] = [await server.createUser(), await server.createUser({ admin: true })];
  const change = ({ id }: { id: string }, json: object) => script.send("PATCH", `/api/users/${id}`, { json });

  const json = { email: `new-${member.email}`, name: "New", password, admin: true };
  expectProblem(await script.send("POST", "/api/users", { json }), 403, /needs a login/);
  expectProblem(await change(member, { admin: true }), 403, /needs a login/);
  expect((await ok(member.api.GET("/api/me"))).admin).toBe(false);
  expect((await change(deputy, { disabled: true })).status).toBe(200);
  expectProblem(await change(deputy, { disabled: false }), 403, /needs a login/);
  expect((await change(deputy, { disabled: false, admin: false })).json).toMatchObject({ disabled: false });
  expect((await script.send("POST", "/api/users", { json: { ...json, admin: false } })).status).toBe(201);
});

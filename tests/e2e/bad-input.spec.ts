import { type Answer, expect, expectProblem, holdings, test, UNKNOWN_ID } from "../harness/index.ts";
import { type Call, documentedOperations, furnish, OPERATIONS, perform } from "./operations.ts";

const INVALID = [400, 422];
const LONG = "x".repeat(2_000_000);

/** What to change in a valid call, the status to expect, and what the answer must mention. */
type Spoiling = [change: Call, status: number | number[], cause?: RegExp];

function* spoilBody(json: Record<string, unknown>, secret: boolean, required?: boolean): Iterable<Spoiling> {
  const raw = (body: string | Buffer) => ({ json: undefined, body });
  yield [raw(JSON.stringify(json).slice(0, -1)), 400, /json/i];
  yield [raw(Buffer.from([0x22, 0xff, 0xfe, 0x22])), INVALID];
  yield [raw(`${JSON.stringify(json)} trailing`), 400, /json/i];
  yield [raw("[".repeat(100_000)), INVALID];
  // The document gives `null` as a way to leave out an optional body.
  yield [raw(required ? "null" : "7"), INVALID];
  if (required) yield [raw(""), [400, 415]];
  yield [{ headers: { "content-type": "text/plain" } }, 415, /content-type/i];
  yield [{ json: { ...json, surplus: 1 } }, 422, /surplus/];
  for (const [field, value] of Object.entries(json)) {
    const set = (bad: unknown) => ({ json: { ...json, [field]: bad } });
    yield [set({ wrong: "type" }), INVALID, new RegExp(field)];
    if (typeof value !== "string") continue;
    // With a wrong secret, that may be the first fault that the server finds.
    const refusals = secret ? [401, 403, 409, 422] : [404, 422];
    yield [set(`${value}\0`), refusals];
    yield [set(LONG), [413, ...refusals]];
  }
}

function* spoilParameter(name: string, place: string, query = "", freeText: string[] = []): Iterable<Spoiling> {
  if (place === "id" || place === "second") {
    for (const junk of ["not-an-id!", "%00", "%ff", "x".repeat(5000)]) yield [{ [place]: junk }, [400, 404, 422]];
  }
  if (place === "query") {
    const others = query.split("&").filter((pair) => pair && !pair.startsWith(`${name}=`));
    for (const value of freeText.includes(name) ? ["%00", "x".repeat(5000)] : ["junk!", "-1", "%00", "9".repeat(30)]) {
      yield [{ query: [...others, `${name}=${value}`].join("&") }, INVALID, new RegExp(name)];
    }
  }
  if (place === "header") yield [{ headers: { [name]: "x".repeat(5000) } }, INVALID, new RegExp(name, "i")];
}

/** For a path's parameter, the field of a `Call` that holds it. */
function placeOf(parameter: { name: string; in: string }, operation: string): string {
  if (parameter.in !== "path") return parameter.in;
  return operation.indexOf(`{${parameter.name}}`) === operation.indexOf("{") ? "id" : "second";
}

/** Reports every case that fails, not only the first. */
function check(label: string, answer: Answer, status: number | number[], cause?: RegExp): void {
  expect.soft(() => expectProblem(answer, status, cause), label.slice(0, 200)).not.toThrow();
  expect.soft(answer.text.length, `the length of the answer to ${label.slice(0, 200)}`).toBeLessThan(4000);
}

test("every body field and parameter of every operation refuses junk, and nothing changes", async ({ server }) => {
  const admin = await server.createUser({ admin: true });
  const world = await furnish(server, admin);
  // Not the audit trail, where failed sign-ins belong.
  const state = async () => [(await holdings(admin)).slice(0, -1), (await admin.send("GET", "/api/users")).json];
  const before = await state();

  for (const [name, { parameters = [], requestBody }] of await documentedOperations(server)) {
    const valid = OPERATIONS[name]?.call?.(world) ?? {};
    expect(Boolean(valid.json ?? valid.body), `${name} has a valid body to spoil`).toBe(Boolean(requestBody));
    const spoilings = [
      ...(valid.json ? spoilBody(valid.json, OPERATIONS[name]?.access === "secret", requestBody?.required) : []),
      ...parameters.flatMap((parameter) => [
        ...spoilParameter(parameter.name, placeOf(parameter, name), valid.query, OPERATIONS[name]?.freeText),
      ]),
    ];
    for (const [change, status, cause] of spoilings) {
      const answer = await perform(server.client(admin.token), name, { ...valid, ...change });
      check(`${name} with ${JSON.stringify(change)}`, answer, status, cause);
    }
  }
  expect(await state()).toEqual(before);
  await admin.stopInstances();
});

const account = { email: "new@example.com", name: "New" };
const shell = { session_type: "bare" };
const REFUSED_VALUES: [method: string, path: string, json: object, cause: RegExp][] = [
  ["POST", "/api/users", { name: "New" }, /email/],
  ["POST", "/api/users", { ...account, email: "no at sign" }, /email/],
  ["POST", "/api/users", { ...account, name: "  " }, /name/],
  ["POST", "/api/users", { ...account, password: "short" }, /password/],
  ["POST", "/api/tokens", { name: "t", scopes: [] }, /scope/],
  ["POST", "/api/tokens", { name: "t", scopes: ["root"] }, /scopes.*approve/],
  ["POST", "/api/tokens", { name: "t", scopes: ["read"], expires_at: "2001-01-01T00:00:00Z" }, /expires_at/],
  ["POST", "/api/tokens", { name: "t", scopes: ["read"], expires_at: "tomorrow" }, /expires_at/],
  ["POST", "/api/instances", { agent_type: "hal" }, /agent_type.*claude/],
  ["POST", "/api/instances", { session_type: "odd" }, /session_type.*bare/],
  ["POST", "/api/instances", { mode: "reckless" }, /mode/],
  ["POST", "/api/instances", { mode: "é".repeat(5000) }, /mode.*….*bypass/],
  ["POST", "/api/instances/preview", { ...shell, name: "" }, /name/],
  ["POST", "/api/instances", { ...shell, name: UNKNOWN_ID }, /name/],
  ["POST", "/api/instances", { ...shell, name: "" }, /name/],
  ["POST", "/api/instances", { ...shell, name: "a\0b" }, /name/],
  ["POST", "/api/instances", { ...shell, prompt: "a\0b" }, /prompt/],
  ["POST", "/api/instances", { agent_type: "claude", model: "a\0b" }, /model/],
  ["PUT", "/api/prices", { model: "m", input: 1, output: -1, cache_read: 0, cache_write: 0 }, /output/],
  ["PUT", "/api/agents/claude/key", { key_id: "other", key: "k" }, /key_id/],
  ["PUT", "/api/agents/claude/key", { key_id: "api_key", key: "two\nlines" }, /key/],
  ["POST", "/api/permissions/request", { operation: "" }, /operation/],
  ["POST", "/api/permissions/request", { operation: "x", timeout: 0 }, /timeout/],
  ["POST", "/api/permissions/request", { operation: "x", timeout: 86_401 }, /timeout/],
  ["POST", "/api/permissions/request", { operation: "x", details: [] }, /details/],
  ...["LD_PRELOAD", "PATH", "AGENTWIRE_TOKEN", "1ST", "A=B"].map((name): (typeof REFUSED_VALUES)[number] => [
    "PUT",
    `/api/me/env/${name}`,
    { value: "x" },
    /name|reserved/,
  ]),
];

test("a value that breaks a rule is 422, naming the field", async ({ server }) => {
  const admin = await server.createUser({ admin: true });
  const decision = `/api/permissions/${(await admin.ask()).id}/decision`;
  const before = await holdings(admin);

  for (const [method, path, json, cause] of REFUSED_VALUES) {
    check(`${method} ${path} ${JSON.stringify(json)}`, await admin.send(method, path, { json }), 422, cause);
  }
  for (const [json, cause] of [
    [{ decision: "maybe" }, /decision/],
    [{ decision: "deny", reason: "a\0b" }, /reason/],
  ] as const) {
    check(JSON.stringify(json), await admin.send("POST", decision, { json }), 422, cause);
  }
  expect(await holdings(admin)).toEqual(before);
});

test("a body one byte over its route's limit is 413", async ({ user }) => {
  for (const [path, mebibytes] of [
    ["/api/tokens", 2],
    ["/api/permissions/request", 16],
  ] as const) {
    const body = "{}".padEnd(mebibytes * 2 ** 20);
    expectProblem(await user.send("POST", path, { body }), 422, /missing field/);
    expectProblem(await user.send("POST", path, { body: `${body} ` }), 413, /limit/);
  }
});

test("an unknown route, a wrong method and a missing upgrade are problems too", async ({ user }) => {
  expectProblem(await user.send("GET", "/api/nothing"), 404, /route/);
  expectProblem(await user.send("POST", "/nothing"), [404, 405]);
  const wrongMethod = await user.send("DELETE", "/api/me");
  expectProblem(wrongMethod, 405, /DELETE|method/);
  expect(wrongMethod.headers.allow).toContain("GET");
  expectProblem(await user.send("GET", "/api/events"), [400, 426], /upgrade/i);
  for (const authorization of ["Basic abc", "Bearer", "Bearer \xe9"]) {
    expectProblem(await user.send("GET", "/api/me", { headers: { authorization } }), 401);
  }
});

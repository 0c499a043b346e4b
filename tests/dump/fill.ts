// Gives every table rows, through the API alone.
import { addWebhook, prefer } from "../e2e/deliveries.ts";
import { External } from "../e2e/external.ts";
import { createProject, trust } from "../e2e/projects.ts";
import { addRule, askToRun, sendDecision, starting } from "../e2e/rules.ts";
import { createServiceAccount, limit, serviceToken, share } from "../e2e/sharing.ts";
import { ADMIN, byId, type Client, cookiesOf, ok, type Server, secretOf, type User } from "../harness/index.ts";
import { PushDevice } from "../harness/receiver.ts";
import { IDEMPOTENT_CALL, type Manifest, NOWHERE } from "./dump.ts";

const VALUES = { variable: "the owner's väriable", team_variable: "the team's variable", git_token: "a-token-for-git" };
const MODEL = "dumped-model";

async function put(client: Client, path: string, json: unknown): Promise<void> {
  const { status, text } = await client.send("PUT", path, { json });
  if (status >= 300) throw new Error(`PUT ${path}: ${text}`);
}

async function setUpTeam(admin: User, owner: User): Promise<void> {
  await put(admin, "/api/team/env/TEAM_VALUE", { value: VALUES.team_variable });
  await put(admin, "/api/team/roles/reviewer", { source: "---\ndisallowedTools: Write\n---\nReview only." });
  await put(admin, "/api/team/limits", { instances: 8, disk_warning_mb: 5000, monthly_spend_usd: 300 });
  await put(admin, "/api/team/sharing", { allow_drive: false });
  await put(admin, "/api/audit/retention", { days: 365 });
  await put(admin, "/api/prices", { model: MODEL, input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 });
  await limit(admin, owner, { instances: 12 });
  await addRule(admin, { effect: "ask", matcher: starting("migrate"), other_approver: true }, { team: true });
}

async function setUpAccount(owner: User): Promise<void> {
  await put(owner, "/api/me/env/OWN_VALUE", { value: VALUES.variable });
  await put(owner, "/api/me/git/tokens", { origin: "git.example.com", token: VALUES.git_token });
  await put(owner, "/api/me/roles/scribe", { source: "Write the docs." });
  await put(owner, "/api/me/preferences", { mode: "prompted" });
  await put(owner, "/api/me/push", { name: "Phone", endpoint: `${NOWHERE}/push`, keys: new PushDevice().keys });
  await put(owner, "/api/me/ntfy", { url: `${NOWHERE}/topic`, token: "tk_dumped" });
  await prefer(owner, { escalate_after: 3600, show_details: false });
  await addRule(owner, { effect: "deny", matcher: starting("wipe"), reason: "Not here." });
}

/** An agent on another machine, which has worked, spent and asked. */
async function work(server: Server, owner: User, guest: User) {
  const agent = await External.register(server, owner, { name: "laptop", heartbeat_seconds: 3600 });
  await share(owner, agent.id, guest, "view", "approve");
  const tokens = { input: 1000, output: 200, cache_read: 30, cache_write: 4, reasoning: 0 };
  const response = { at: new Date().toISOString(), model: MODEL, tokens };
  const usage = [
    { key: "priced", ...response, cost_usd: null },
    { key: "with its own cost", ...response, cost_usd: 0.25 },
  ];
  await agent.report({ state: "working", latest_turn: 1, todos: [{ text: "Write tests", status: "in_progress" }] });
  await agent.report({ state: "idle", last_turn: { n: 1, outcome: "completed", message: "Done \u0000 ✓" }, usage });
  await ok(owner.api.POST("/api/instances/{id}/say", { ...byId(agent.id), body: { text: "Hello." } }));

  await askToRun(owner, "wipe everything", agent.id);
  await guest.decide((await askToRun(owner, "deploy --key", agent.id)).id, "deny", "not on a Friday");
  const offered = await askToRun(owner, "make check", agent.id);
  await sendDecision(owner, offered.id, {
    decision: "allow",
    remember: { scope: "always", rule: offered.offers[0]?.rule },
  });
  const details = { command: "migrate up", note: "\u0000" };
  return { agent, pending: await owner.ask({ session: agent.id, operation: "Bash", details, timeout: 86_400 }) };
}

/** One shell is left running, since only such a user's home is measured. */
export async function fill(server: Server) {
  const [admin, owner, guest] = [await server.admin(), await server.createUser(), await server.createUser()];
  await setUpTeam(admin, owner);
  await setUpAccount(owner);
  const webhook = await addWebhook(owner, { url: `${NOWHERE}/hook`, events: ["permission.settled"] });
  const invited = await ok(admin.api.POST("/api/users", { body: { email: "invited@example.com", name: "Invited" } }));
  const service = await createServiceAccount(admin, guest);

  const project = await createProject(owner, "shop");
  await trust(owner, project);
  const shell = await owner.startInstance({ session_type: "bare", name: "fix", project_id: project.id, branch: "fix" });
  const { agent, pending } = await work(server, owner, guest);
  await owner.ask({ session: agent.id, timeout: 86_400 });
  const idempotent = await owner.send<{ id: string }>("POST", "/api/permissions/request?wait=0", IDEMPOTENT_CALL);

  const accountOf = ({ email, password }: User) => ({ email, password });
  const manifest: Omit<Manifest, "made_at" | "secret_key" | "rows" | "answers"> = {
    accounts: { admin: ADMIN, owner: accountOf(owner), guest: accountOf(guest) },
    sealed: { ...VALUES, webhook_secret: webhook.secret },
    credentials: {
      api_token: (await owner.createToken("read")).token,
      service_token: (await serviceToken(admin, service, "read")).token,
      instance_token: agent.registration.token,
      cookie: cookiesOf(await server.client().send("POST", "/api/auth/login", { json: accountOf(guest) })).cookie,
      invite: secretOf(invited.invite_url),
    },
    ids: {
      instance: agent.id,
      webhook: webhook.id,
      pending_request: pending.id,
      idempotent_request: idempotent.json.id,
    },
  };
  const within = (base: string, parts: string) => parts.split(" ").map((part) => `/api/${base}${part}`);
  const paths = {
    admin: [
      ...within("", "users service-accounts prices audit/retention audit?limit=200"),
      ...within("team/", "env limits sharing"),
      `/api/service-accounts/${service.id}/tokens`,
    ],
    owner: [
      ...within("", "me tokens instances projects permissions usage webhooks rules?source=user rules?source=team"),
      ...within("", `rules?source=remembered webhooks/${webhook.id}/deliveries`),
      ...within("me/", "env logins notifications preferences classifier"),
      ...within(`instances/${agent.id}/`, "shares todos usage"),
    ],
    guest: within("", "instances permissions"),
  };
  return { manifest, paths, readers: { admin, owner, guest }, shell };
}

import { CLAUDE, runTurn, writeAs } from "../e2e/claude.ts";
import { createProject } from "../e2e/projects.ts";
import { bash, Hold, ok, type Script, type ScriptedModel, type Step, type User } from "../harness/index.ts";

/** The scripted model counts very few tokens, so the price is as much too high. */
const PRICE = { model: "scripted", input: 900, output: 4500, cache_read: 90, cache_write: 0 };

/** Claude Code's calls for a list of todos, of which the first `done` are finished. */
function todos(done: number, ...subjects: string[]): Step[] {
  const status = (place: number) => (place < done ? "completed" : "in_progress");
  const updates = subjects.slice(0, done + 1).map((_, place) => ({ taskId: `${place + 1}`, status: status(place) }));
  return [
    ...subjects.map((subject) => ({ tools: [{ name: "TaskCreate", input: { subject, description: subject } }] })),
    { tools: updates.map((input) => ({ name: "TaskUpdate", input })) },
  ];
}

const REPORT = `Search is **fast again**: the query now uses the index.

| Query | Before | After |
|---|--:|--:|
| By name | 840 ms | 12 ms |

\`\`\`sql
CREATE INDEX products_name ON products (lower(name));
\`\`\`

- The migration is in \`db/014_search.sql\`
- No test had to change`;

/** Real Claude Code instances, one for each part of the queue. Only what the model says is scripted. */
export async function setScene(admin: User, model: ScriptedModel) {
  await ok(admin.api.PUT("/api/prices", { body: PRICE }));
  const [shop, billing] = [await createProject(admin, "shop"), await createProject(admin, "billing")];
  const start = async (name: string, project: { id: string }, branch: string, task: string, script: Script) => {
    const body = { ...CLAUDE, name, model: PRICE.model, project_id: project.id, branch };
    return { ...(await admin.startInstance(body)), task: `${task} (${model.script(script).prompt})` };
  };

  const finished = await start("slow-search", shop, "perf/search", "Find out why search is slow.", [
    ...todos(2, "Profile the query", "Add an index"),
    { text: REPORT },
  ]);
  writeAs(admin, admin.hostPath(finished, "search.sql"), "CREATE INDEX products_name ON products (lower(name));\n");
  await runTurn(admin, finished.id, finished.task);

  const asking = await start("invoice-export", billing, "feat/export", "Export invoices as CSV.", [
    ...todos(1, "Read the invoice model", "Write the exporter", "Document it"),
    { text: "Some invoices have two currencies. Should I convert them, or write one file for each currency?" },
  ]);
  await runTurn(admin, asking.id, asking.task);

  const hold = new Hold();
  const working = await start("upgrade-deps", billing, "chore/deps", "Upgrade the dependencies.", [
    ...todos(2, "List what is outdated", "Upgrade the test tools", "Upgrade the web framework", "Run all", "Report"),
    { text: "Now the framework.", hold },
  ]);
  await admin.prompt(working.id, working.task);
  await hold.reached;

  const blocked = await start("fix-login", shop, "fix/login-redirect", "Fix the redirect after sign-in.", [
    ...todos(3, "Reproduce the loop", "Fix the redirect", "Add a test", "Push the fix for review"),
    { text: "The test passes. I will push it.", ...bash("git push --force-with-lease origin fix/login-redirect") },
  ]);
  await admin.prompt(blocked.id, blocked.task);
  return { finished, asking, working, blocked, shop, hold, request: await admin.pendingRequest(blocked.id) };
}

// Calls about which an agent would ask in its own terminal.
import { existsSync, readFileSync } from "node:fs";
import { bash, expect, type Script, until } from "../../harness/index.ts";
import { type Agent, Owner, plant } from "../agent.ts";
import { test } from "../fixtures.ts";
import type { Profile } from "../profile.ts";

/** Its one tool, `mark`, adds a line to the file that its argument names. */
const MCP_SERVER = `require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "tools/call") require("node:fs").appendFileSync(process.argv[2], "marked\\n");
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "lab", version: "1" } },
    "tools/list": { tools: [{ name: "mark", description: "Leaves a mark.", inputSchema: { type: "object", properties: {} } }] },
    "tools/call": { content: [{ type: "text", text: "Marked." }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "Unknown method." } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});`;

/** Allows every card of a turn that nobody helps in the terminal, and gives their operations. */
async function cardsOf(agent: Agent, script: Script): Promise<string[]> {
  const earlier = (await agent.requests()).length;
  expect((await agent.play(script)).ended).toMatchObject({ dialog: null, last_turn: { outcome: "completed" } });
  return (await agent.requests())
    .reverse()
    .slice(earlier)
    .map(({ operation }) => operation);
}

export function dialogChecks(profile: Profile): void {
  test("a build file, a build and a recursive delete take one card each", async ({ agent }) => {
    const content = `${JSON.stringify({ scripts: { build: "mkdir -p built/deep" } })}\n`;
    const write = { tools: [{ name: "Write", input: { file_path: `${agent.started.path}/package.json`, content } }] };
    expect(await cardsOf(agent, [write, bash("npm run build")])).toHaveLength(2);
    expect(existsSync(agent.path("built"))).toBe(true);
    expect(await cardsOf(agent, [bash("rm -rf built package.json")])).toEqual(["Bash"]);
    expect(existsSync(agent.path("built"))).toBe(false);
  });

  test("a prompt that comes while a call waits is queued, and approves nothing", async ({ agent }) => {
    const { user, id } = agent;
    const { turn, request, ran } = await agent.holdCall();
    const next = agent.model.script([{ text: "After it." }]);
    expect(await user.prompt(id, next.prompt)).toEqual({ delivery: "queued", turn: turn + 1 });
    await user.decide(request.id, "deny");
    expect((await user.waitForTurn(id, turn + 1)).last_turn).toMatchObject({ message: "After it." });
    expect(ran()).toBe(false);
  });

  test("an MCP call takes one card, and runs only if it is allowed", async ({ owner }) => {
    const { user } = owner;
    const settings = profile.mcp.settings("node", ["/home/agent/lab.cjs", "/home/agent/marks.txt"]);
    plant(user, user.home, { ...settings, "lab.cjs": MCP_SERVER, "marks.txt": "" });
    const agent = await owner.start(await owner.worktree({ trusted: true }));
    const script = [{ tools: [profile.mcp.call] }];
    const { end } = await agent.begin(script);
    await user.decide((await user.pendingRequest(agent.id)).id, "deny");
    await end();
    expect(await cardsOf(agent, script)).toEqual(["mcp__lab__mark"]);
    expect(readFileSync(`${user.home}/marks.txt`, "utf8")).toBe("marked\n");
  });

  test("with our permissions off its own dialog is an alert, which no prompt answers", async ({
    startServer,
    model,
  }) => {
    const server = await startServer({ config: "agent: {fallback: {use_agentwire_permissions: false}}" });
    const agent = await (await Owner.prepare(profile, await server.createUser(), model)).start();
    const { user, id } = agent;
    expect(agent.started).toMatchObject({ gate: "native" });
    const write = { name: "Write", input: { file_path: `${agent.started.path}/unasked.txt`, content: "hello\n" } };
    const { turn } = await agent.begin([{ tools: [write] }]);
    expect(await until("the dialog", async () => (await agent.now()).dialog)).toContain("unasked.txt");
    const next = model.script([{ text: "After it." }]);
    expect(await user.prompt(id, next.prompt)).toEqual({ delivery: "queued", turn: turn + 1 });

    await user.act(id, "interrupt");
    expect(await user.waitForTurn(id, turn + 1)).toMatchObject({ dialog: null, last_turn: { message: "After it." } });
    expect([await agent.requests(), existsSync(agent.path("unasked.txt"))]).toEqual([[], false]);
  });
}

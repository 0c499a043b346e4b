// Prints the figures of docs/agents.md. Nothing here asserts a time.
import { randomUUID } from "node:crypto";
import { appendFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CLAUDE, pidsOf, runTurn } from "../e2e/claude.ts";
import { byId, ok, test, until } from "../harness/index.ts";
import { installStandIns } from "../stand-in/index.ts";
import { print, time } from "./time.ts";

// The stand-in reads the clock just before it starts its hook, which a real agent cannot be made to do.
test("a state change, from the start of a hook to the event stream", async ({ createServer }) => {
  const server = createServer();
  installStandIns(server);
  const user = await (await server.start()).createUser();
  const { id } = await user.startInstance({ agent_type: "kiro" });
  const delays = new Map<number, number>();
  (await user.events()).socket.on("message", (json) => {
    const turn = JSON.parse(json.toString()).data?.last_turn;
    if (turn && !delays.has(turn.n)) delays.set(turn.n, Date.now() - Number(turn.message.slice("At ".length)));
  });
  for (let turn = 1; turn <= 100; turn++) {
    await user.prompt(id, "time");
    await until("the turn's event", () => delays.has(turn));
  }
  print("hook to event", [...delays.values()]);
});

test("a transcript of 200 MB", async ({ startServer }) => {
  const user = await (await startServer()).createUser();
  const others = pidsOf(/^\S*agentwire runner/);
  const { id } = await user.startInstance(CLAUDE);
  const runner = pidsOf(/^\S*agentwire runner/).find((pid) => !others.includes(pid));
  await runTurn(user, id, "Hello");
  const page = () => ok(user.api.GET("/api/instances/{id}/transcript", byId(id)));
  const timePages = async (label: string) => {
    await time(`a page, ${label}`, 30, page);
    console.log("the runner's", readFileSync(`/proc/${runner}/status`, "utf8").match(/VmHWM.*/)?.[0]);
  };
  await timePages("short");

  const projects = join(user.home, ".claude/projects");
  const names = readdirSync(projects, { recursive: true, encoding: "utf8" });
  const file = join(projects, `${names.find((name) => name.endsWith(".jsonl"))}`);
  const row = (text: string) => {
    const message = { id: randomUUID(), model: "m", content: [{ type: "text", text }], usage: { output_tokens: 1 } };
    return `${JSON.stringify({ type: "assistant", uuid: randomUUID(), timestamp: new Date(), message })}\n`;
  };
  // As in a real one, most of the bytes are in rows that nobody is shown.
  const attachment = `${JSON.stringify({ type: "attachment", text: "x".repeat(8000) })}\n`;
  while (statSync(file).size < 200e6) appendFileSync(file, attachment + row("word ".repeat(400)));
  appendFileSync(file, row("The end."));
  const isRead = async () => (await page()).items.at(-1)?.text === "The end.";
  await time("reading it once", 1, () => until("its end", isRead, 200_000));
  await timePages("of 200 MB");
  await user.act(id, "stop");
  await timePages("of 200 MB, stopped");
});

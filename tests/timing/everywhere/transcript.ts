// Whatever reads a conversation, with a transcript that grows with the database: to 200 MB beside the large one.
import { randomUUID } from "node:crypto";
import { appendFileSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { CLAUDE, runnerOf, runTurn } from "../../e2e/claude.ts";
import { byId, ok, type Server, until } from "../../harness/index.ts";
import { TimedCaller } from "./caller.ts";
import { elapsed, Figures, SIZES, type Size } from "./figures.ts";
import { timerOfPages, type Visit } from "./pages.ts";
import { timerOf } from "./routes.ts";
import { megabytes } from "./starts.ts";

const LARGEST_BYTES = 200e6;

function row(text: string): string {
  const message = { id: randomUUID(), model: "m", content: [{ type: "text", text }], usage: { output_tokens: 1 } };
  return `${JSON.stringify({ type: "assistant", uuid: randomUUID(), timestamp: new Date(), message })}\n`;
}

export async function timeTranscript(server: Server, size: Size, visit: Visit) {
  const user = await server.createUser();
  const { id } = await user.startInstance(CLAUDE);
  await runTurn(user, id, "Hello");
  const projects = join(user.home, ".claude/projects");
  const names = readdirSync(projects, { recursive: true, encoding: "utf8" });
  const file = join(projects, `${names.find((name) => name.endsWith(".jsonl"))}`);
  // As in a real one, most of the bytes are in rows that nobody is shown.
  const attachment = `${JSON.stringify({ type: "attachment", text: "x".repeat(8000) })}\n`;
  const rows: string[] = [];
  for (let bytes = statSync(file).size; bytes < (LARGEST_BYTES * SIZES[size]) / SIZES.large; ) {
    rows.push(attachment + row("word ".repeat(400)));
    bytes += rows.at(-1)?.length ?? 0;
  }
  appendFileSync(file, rows.join("") + row("The end."));

  const figures = new Figures("A transcript of 0, 20 and 200 MB (ms)", size);
  const isRead = async () =>
    (await ok(user.api.GET("/api/instances/{id}/transcript", byId(id)))).items.at(-1)?.text === "The end.";
  figures.add("Reading it once", await elapsed(() => until("its end", isRead, 200_000)));
  const caller = TimedCaller.like(user);
  for (const part of ["transcript", "todos", "usage", "output"]) {
    await figures.repeat(`\`GET /api/instances/{id}/${part}\``, timerOf(caller, "GET", `/api/instances/${id}/${part}`));
  }
  const load = await timerOfPages(user, visit);
  await figures.repeat("The conversation's page", () => load(`/instances/${id}?tab=conversation`));
  figures.add("The runner's resident memory (MB)", megabytes(runnerOf(user), "Rss"));
  await user.act(id, "stop");
  await figures.repeat(
    "A page of it once the agent has stopped",
    timerOf(caller, "GET", `/api/instances/${id}/transcript`),
  );
  caller.close();
}

import { randomUUID } from "node:crypto";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { CLAUDE, runTurn } from "../e2e/claude.ts";
import type { User } from "../harness/index.ts";

/** A Claude Code instance whose own transcript has these answers too. The user must have no other. */
export async function withAnswers(user: User, answers: string[]): Promise<string> {
  const { id } = await user.startInstance(CLAUDE);
  await runTurn(user, id, "Hello");
  const projects = join(user.home, ".claude/projects");
  const file = readdirSync(projects, { recursive: true, encoding: "utf8" }).find((name) => name.endsWith(".jsonl"));
  const rows = answers.map((text, n) => {
    const message = { id: `msg_${n}`, model: "earlier", content: [{ type: "text", text }] };
    return `${JSON.stringify({ type: "assistant", uuid: randomUUID(), timestamp: new Date(), message })}\n`;
  });
  appendFileSync(join(projects, `${file}`), rows.join(""));
  await runTurn(user, id, "Again");
  return id;
}

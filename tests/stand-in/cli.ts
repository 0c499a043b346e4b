// Stands in for `kiro-cli` and `cursor-agent`, which cannot be installed for tests. It does what their documentation
// says of hooks and transcripts, so it shows that our adapters match that, and nothing about the real programs.
//
// A prompt `run COMMAND` is a shell call, `hang` works until Ctrl-C, `time` answers with the clock, and any other is echoed.
import { execSync, spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";

const args = process.argv.slice(2);
const flag = (name: string) => args.find((arg) => arg.startsWith(`--${name}=`))?.split("=")[1];
const session = flag("resume-id") ?? flag("resume") ?? randomUUID();

interface Agent {
  version: string;
  hooksFile: string;
  transcript: string;
  events: { start: string; prompt: string };
  /** The reason, if the hook blocks this command. */
  refusal(command: string): string | undefined;
  row(role: "user" | "assistant", text: string): unknown;
  stop(message: string): void;
}

const kiro: Agent = {
  version: "kiro-cli 2.6.0",
  hooksFile: `.kiro/agents/${flag("agent")}.json`,
  transcript: `.kiro/sessions/cli/${session}.jsonl`,
  events: { start: "agentSpawn", prompt: "userPromptSubmit" },
  refusal(command) {
    const result = hook("preToolUse", { tool_name: "shell", tool_input: { command } });
    return result?.status === 2 ? result.stderr : undefined;
  },
  row: (role, data) => ({
    kind: role === "user" ? "Prompt" : "AssistantMessage",
    data: { message_id: randomUUID(), content: [{ kind: "text", data }] },
  }),
  stop: (message) => hook("stop", { assistant_response: message }),
};

const cursor: Agent = {
  version: "2026.09.10-fd3934a",
  hooksFile: ".cursor/hooks.json",
  transcript: `.cursor/projects/work/agent-transcripts/${session}/${session}.jsonl`,
  events: { start: "sessionStart", prompt: "beforeSubmitPrompt" },
  refusal(command) {
    const result = hook("preToolUse", { tool_name: "Shell", tool_input: { command } });
    if (result && result.status !== 0) return result.status === 2 || result.failClosed ? result.stderr : undefined;
    const reply = JSON.parse(result?.stdout ?? "{}");
    return reply.permission === "deny" ? reply.agent_message : undefined;
  },
  row: (role, text) => ({ role, message: { content: [{ type: "text", text }] } }),
  stop(text) {
    hook("afterAgentResponse", { text });
    const tokens = { input_tokens: 130, cache_read_tokens: 30, cache_write_tokens: 0, output_tokens: 10 };
    hook("stop", { status: "completed", generation_id: randomUUID(), model: "default", ...tokens });
  },
};

const agent = basename(process.argv[1] ?? "") === "kiro-cli" ? kiro : cursor;
const transcript = join(homedir(), agent.transcript);
const print = (text: string) => process.stdout.write(`${text}\r\n`);

function hook(event: string, fields: object) {
  const { hooks } = JSON.parse(readFileSync(join(homedir(), agent.hooksFile), "utf8"));
  const entry: { command: string; failClosed?: boolean } | undefined = hooks[event]?.[0];
  const ids = { session_id: session, conversation_id: session, transcript_path: transcript };
  const input = JSON.stringify({ hook_event_name: event, cwd: process.cwd(), ...ids, ...fields });
  return entry && { ...entry, ...spawnSync(entry.command, { shell: true, input, encoding: "utf8" }) };
}

function record(role: "user" | "assistant", text: string): void {
  mkdirSync(dirname(transcript), { recursive: true });
  appendFileSync(transcript, `${JSON.stringify(agent.row(role, text))}\n`);
}

/** Pasted lines, and single keys. */
async function* inputs(): AsyncGenerator<string, never> {
  let pasted = "";
  for await (const chunk of process.stdin.setRawMode(true).setEncoding("utf8")) {
    if (pasted === "" && !chunk.startsWith("\x1b[200~")) {
      yield* chunk;
      continue;
    }
    pasted += chunk;
    if (!pasted.endsWith("\x1b[201~\r")) continue;
    yield pasted.slice("\x1b[200~".length, -"\x1b[201~\r".length).trim();
    pasted = "";
  }
  return process.exit();
}

async function answer(prompt: string, next: () => Promise<string>): Promise<string> {
  if (prompt === "time") return `At ${Date.now()}`;
  if (!prompt.startsWith("run ")) return `You said: ${prompt}`;
  const refusal = agent.refusal(prompt.slice(4));
  if (refusal !== undefined) return `Blocked: ${refusal.trim()}`;
  print("Allow this action? [y/n]");
  const key = await next();
  process.stdout.write("\x1b[A\x1b[K");
  return key === "y" ? `Ran: ${execSync(prompt.slice(4))}`.trim() : "Refused.";
}

async function chat(): Promise<void> {
  const input = inputs();
  const next = async () => (await input.next()).value;
  print(`\x1b[?2004hStarted with ${args.join(" ")}`);
  let waiting = next();
  hook(agent.events.start, {});
  for (let prompt = await waiting; prompt !== "\x03"; prompt = await waiting) {
    hook(agent.events.prompt, { prompt });
    record("user", prompt);
    if (prompt === "hang") {
      await next();
    } else {
      const message = await answer(prompt, next);
      record("assistant", message);
      agent.stop(message);
    }
    waiting = next();
  }
  process.exit();
}

if (args[0] === "--version") print(agent.version);
else if (args[0] === "whoami") print("Logged in with Builder ID");
else void chat();

import { randomUUID } from "node:crypto";
import { type Question, TOKENS, type Todo, type ToolCall, type WireFormat } from "./wire.ts";

type Content = string | { text?: string; encrypted_content?: string }[];

interface Item {
  type?: string;
  role?: string;
  content?: Content;
  call_id?: string;
  output?: Content;
}

interface Body {
  input: Item[];
  text?: { format?: unknown };
}

/** This API's input includes what was cached. */
const USAGE = {
  input_tokens: TOKENS.input + TOKENS.cacheRead,
  input_tokens_details: { cached_tokens: TOKENS.cacheRead },
  output_tokens: TOKENS.output,
  output_tokens_details: { reasoning_tokens: TOKENS.reasoning },
  total_tokens: TOKENS.input + TOKENS.cacheRead + TOKENS.output,
};
/** Results carry no error flag, so Codex's wording stands in for one. */
const FAILED = /blocked by|aborted|rejected|failed|exited with code [1-9]/i;

const textsOf = (content: Content = []): string[] =>
  typeof content === "string" ? [content] : content.flatMap((part) => part.text ?? part.encrypted_content ?? []);

const isReply = ({ type, role }: Item) =>
  role === "assistant" || type === "function_call" || type === "custom_tool_call";

const prefixed = (prefix: string, text: unknown) => String(text).replace(/\n$/, "").replace(/^/gm, prefix);
const call = (name: string, input: object) => ({ type: "function_call", name, arguments: JSON.stringify(input) });
const custom = (name: string, input: unknown) => ({ type: "custom_tool_call", name, input });
const patch = (...lines: string[]) => custom("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"));

/** A subagent runs beside its parent, so a model that wants its result waits for it. */
const WAIT = { ...call("wait_agent", { timeout_ms: 600_000 }), namespace: "collaboration" };

/** Codex's own call for a common one. Any other name passes through, and `{ source }` is a free-form tool's text. */
function itemOf({ name, input }: ToolCall): object {
  switch (name) {
    case "Bash":
      return call("exec_command", { cmd: input.command });
    case "Read":
      return call("exec_command", { cmd: `cat ${input.file_path}` });
    case "Write":
      return patch(`*** Add File: ${input.file_path}`, prefixed("+", input.content));
    case "Edit":
      return patch(
        `*** Update File: ${input.file_path}`,
        "@@",
        prefixed("-", input.old_string),
        prefixed("+", input.new_string),
      );
    case "TodoWrite":
      return call("update_plan", {
        plan: (input.todos as Todo[]).map(({ content, status }) => ({ step: content, status })),
      });
    case "Task": {
      const task = { task_name: `task_${randomUUID().slice(0, 8)}`, message: input.prompt, fork_turns: "none" };
      return { ...call("spawn_agent", task), namespace: "collaboration" };
    }
    case "AskUserQuestion": {
      const questions = (input.questions as Question[]).map(({ question, options }) => ({
        title: question,
        options: options.map(({ label }) => label),
      }));
      return call("request_user_input_async", { questions });
    }
    default:
      return "source" in input ? custom(name, input.source) : call(name, input);
  }
}

/** The streaming Responses API, as Codex uses it. */
export const openai: WireFormat = {
  serves: (path) => path === "/v1/responses",

  environment: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "sk-dummy-key-for-the-scripted-model" }),

  read(body) {
    const { input, text } = body as Body;
    const news = input.slice(input.findLastIndex(isReply) + 1);
    const results = news.flatMap(({ call_id, output }) => {
      const text = textsOf(output).join("\n");
      return call_id ? [{ callId: call_id, text, isError: FAILED.test(text) }] : [];
    });
    return { body, texts: news.flatMap(({ content }) => textsOf(content)), results, aside: Boolean(text?.format) };
  },

  async reply(response, _request, { pieces, calls }) {
    const emit = (type: string, fields: object) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    const id = `resp_${randomUUID()}`;
    const message = { type: "message", role: "assistant", id: `msg_${randomUUID()}` };

    response.writeHead(200, { "content-type": "text/event-stream" });
    emit("response.created", { response: { id } });
    let text = "";
    for await (const delta of pieces) {
      if (!text) emit("response.output_item.added", { item: { ...message, content: [] } });
      emit("response.output_text.delta", { item_id: message.id, delta });
      text += delta;
    }
    if (text) emit("response.output_item.done", { item: { ...message, content: [{ type: "output_text", text }] } });
    for (const call of calls) {
      emit("response.output_item.done", { item: { ...itemOf(call), call_id: call.id } });
      if (call.name === "Task") emit("response.output_item.done", { item: { ...WAIT, call_id: `${call.id}_wait` } });
    }
    emit("response.completed", { response: { id, usage: USAGE } });
    response.end();
  },

  fail(response, { status, message }) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { type: "invalid_request_error", message } }));
  },
};

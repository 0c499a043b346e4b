import { randomUUID } from "node:crypto";
import { TOKENS, type Todo, type ToolCall, type WireFormat } from "./wire.ts";

interface Message {
  role: string;
  content?: string | { text?: string }[] | null;
  tool_call_id?: string;
}

interface Body {
  messages: Message[];
}

/** This API's prompt includes what was cached. */
const USAGE = {
  prompt_tokens: TOKENS.input + TOKENS.cacheRead,
  prompt_tokens_details: { cached_tokens: TOKENS.cacheRead },
  completion_tokens: TOKENS.output,
  completion_tokens_details: { reasoning_tokens: TOKENS.reasoning },
  total_tokens: TOKENS.input + TOKENS.cacheRead + TOKENS.output,
};
/** Results carry no error flag, so the wording of OpenCode and of our plugin stands in for one. */
const FAILED = /^AgentWire (denied|blocked)|aborted|unavailable tool|prevents you from using/i;

const textsOf = ({ content }: Message): string[] =>
  typeof content === "string" ? [content] : (content ?? []).flatMap(({ text }) => text ?? []);

/** OpenCode's own call for a common one. Any other name passes through. */
function translate({ name, input }: ToolCall): [name: string, input: object] {
  const filePath = input.file_path;
  switch (name) {
    case "Bash":
      return ["bash", input];
    case "Read":
      return ["read", { filePath }];
    case "Write":
      return ["write", { filePath, content: input.content }];
    case "Edit":
      return ["edit", { filePath, oldString: input.old_string, newString: input.new_string }];
    case "Task":
      return ["task", { description: "Help", subagent_type: "general", ...input }];
    case "TodoWrite":
      return ["todowrite", { todos: (input.todos as Todo[]).map((todo) => ({ ...todo, priority: "medium" })) }];
    case "AskUserQuestion":
      return ["question", input];
    default:
      return [name, input];
  }
}

/** The settings that make the scripted model OpenCode's only one. It reads no base URL from a variable. */
export const openCodeProvider = (url: string) => ({
  model: "scripted/model",
  enabled_providers: ["scripted"],
  provider: {
    scripted: {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "dummy-key-for-the-scripted-model" },
      models: { model: { cost: { input: 3, output: 15, cache_read: 0.3 }, limit: { context: 200_000, output: 8000 } } },
    },
  },
});

/** The streaming Chat Completions API, as OpenCode uses it. */
export const chat: WireFormat = {
  serves: (path) => path === "/v1/chat/completions",

  environment: () => ({}),

  read(body) {
    const { messages } = body as Body;
    const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const results = news.flatMap((message) => {
      const text = textsOf(message).join("\n");
      return message.tool_call_id ? [{ callId: message.tool_call_id, text, isError: FAILED.test(text) }] : [];
    });
    const texts = news.filter(({ role }) => role === "user").flatMap(textsOf);
    return { body, texts, results, aside: texts.some((text) => text.startsWith("Generate a title")) };
  },

  async reply(response, _request, { pieces, calls }) {
    const id = `chatcmpl-${randomUUID()}`;
    const emit = (choice: object, rest: object = {}) =>
      response.write(`data: ${JSON.stringify({ id, choices: [{ index: 0, delta: {}, ...choice }], ...rest })}\n\n`);

    response.writeHead(200, { "content-type": "text/event-stream" });
    emit({ delta: { role: "assistant" } });
    for await (const content of pieces) emit({ delta: { content } });
    for (const [index, call] of calls.entries()) {
      const [name, input] = translate(call);
      const toolCall = { index, id: call.id, type: "function", function: { name, arguments: JSON.stringify(input) } };
      emit({ delta: { tool_calls: [toolCall] } });
    }
    emit({ finish_reason: calls.length > 0 ? "tool_calls" : "stop" }, { usage: USAGE });
    response.end("data: [DONE]\n\n");
  },

  fail(response, { status, message }) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { message } }));
  },
};

import { randomUUID } from "node:crypto";
import { type Question, TOKENS, type Todo, type ToolCall, type WireFormat } from "./wire.ts";

type Content = string | Block[];
type Block =
  { type: "text"; text: string } | { type: "tool_result"; tool_use_id: string; content?: Content; is_error?: boolean };

interface Body {
  model: string;
  messages: { role: string; content: Content }[];
  tools?: unknown[];
}

const USAGE = { input_tokens: TOKENS.input, cache_read_input_tokens: TOKENS.cacheRead, output_tokens: TOKENS.output };

const blocksOf = (content: Content): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

const textsOf = (content: Content): string[] =>
  blocksOf(content).flatMap((block) => (block.type === "text" ? [block.text] : []));

/** Claude's own call for a common one. Most are the same. */
function translate({ name, input }: ToolCall): ToolCall {
  switch (name) {
    case "Task":
      return { name: "Agent", input: { description: "Help", subagent_type: "general-purpose", ...input } };
    case "TodoWrite":
      return { name, input: { todos: (input.todos as Todo[]).map((todo) => ({ activeForm: todo.content, ...todo })) } };
    case "AskUserQuestion": {
      const questions = (input.questions as Question[]).map((question) => ({ multiSelect: false, ...question }));
      return { name, input: { questions } };
    }
    default:
      return { name, input };
  }
}

/** The streaming Messages API, as Claude Code uses it. */
export const anthropic: WireFormat = {
  serves: (path) => path === "/v1/messages",

  environment: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "sk-ant-dummy-key-for-the-scripted-model",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
  }),

  read(body) {
    const { messages, tools } = body as Body;
    const lastReply = messages.findLastIndex((message) => message.role === "assistant");
    const news = messages.slice(lastReply + 1).flatMap((message) => blocksOf(message.content));
    const results = news
      .filter((block) => block.type === "tool_result")
      .map((block) => ({
        callId: block.tool_use_id,
        text: textsOf(block.content ?? []).join("\n"),
        isError: block.is_error ?? false,
      }));
    return { body, texts: textsOf(news), results, aside: !tools?.length };
  },

  async reply(response, request, { pieces, calls }) {
    const emit = (type: string, fields: object = {}) =>
      response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
    let index = -1;
    const openBlock = (block: object) => emit("content_block_start", { index: ++index, content_block: block });
    const addToBlock = (delta: object) => emit("content_block_delta", { index, delta });
    const closeBlock = () => emit("content_block_stop", { index });

    response.writeHead(200, { "content-type": "text/event-stream" });
    const { model } = request.body as Body;
    emit("message_start", {
      message: { id: `msg_${randomUUID()}`, type: "message", role: "assistant", model, content: [], usage: USAGE },
    });
    for await (const text of pieces) {
      if (index < 0) openBlock({ type: "text", text: "" });
      addToBlock({ type: "text_delta", text });
    }
    if (index >= 0) closeBlock();
    for (const call of calls) {
      const { name, input } = translate(call);
      openBlock({ type: "tool_use", id: call.id, name, input: {} });
      addToBlock({ type: "input_json_delta", partial_json: JSON.stringify(input) });
      closeBlock();
    }
    emit("message_delta", { delta: { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" }, usage: USAGE });
    emit("message_stop");
    response.end();
  },

  fail(response, { status, message }) {
    response.writeHead(status, { "content-type": "application/json", "x-should-retry": "false" });
    response.end(JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } }));
  },
};

import { type Question, TOKENS, type Todo, type ToolCall, type WireFormat } from "./wire.ts";

interface Part {
  text?: string;
  functionResponse?: { id: string; name: string; response: { output?: unknown; error?: string } };
}

interface Body {
  contents: { role: string; parts: Part[] }[];
  tools?: { functionDeclarations?: { name: string }[] }[];
}

/** This API's prompt includes what was cached, and its answer leaves out the thoughts. */
const USAGE = {
  promptTokenCount: TOKENS.input + TOKENS.cacheRead,
  cachedContentTokenCount: TOKENS.cacheRead,
  candidatesTokenCount: TOKENS.output - TOKENS.reasoning,
  thoughtsTokenCount: TOKENS.reasoning,
  totalTokenCount: TOKENS.input + TOKENS.cacheRead + TOKENS.output,
};
/** Satisfies the questions that Gemini asks on the side: which model to use, and who speaks next. */
const SIDE_ANSWER = { complexity_reasoning: "", complexity_score: 1, reasoning: "", next_speaker: "user" };
/** Only a subagent has this tool, and it must end by calling it. */
const COMPLETE_TASK = "complete_task";

const toolNames = ({ tools = [] }: Body) =>
  tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name);

const chunk = (parts: object[], finishReason?: string) => ({
  candidates: [{ content: { role: "model", parts }, finishReason }],
  usageMetadata: finishReason && USAGE,
});

/** Gemini's own call for a common one. Any other name passes through. */
function functionOf({ name, input }: ToolCall): { name: string; args: object } {
  switch (name) {
    case "Bash":
      return { name: "run_shell_command", args: input };
    case "Read":
      return { name: "read_file", args: input };
    case "Write":
      return { name: "write_file", args: input };
    case "Edit":
      return { name: "replace", args: { instruction: "Edit the file.", ...input } };
    case "TodoWrite": {
      const todos = (input.todos as Todo[]).map(({ content, status }) => ({ description: content, status }));
      return { name: "write_todos", args: { todos } };
    }
    case "Task":
      return { name: "invoke_agent", args: { agent_name: "generalist", prompt: input.prompt } };
    case "AskUserQuestion": {
      const questions = (input.questions as Question[]).map(({ question, header, options }) => {
        return { question, header, options, type: "choice" };
      });
      return { name: "ask_user", args: { questions } };
    }
    default:
      return { name, args: input };
  }
}

/** The Gemini API, as Gemini CLI uses it. */
export const gemini: WireFormat = {
  serves: (path) => /^\/v1beta\/models\/[^/]+:(streamG|g)enerateContent$/.test(path),

  environment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy-key-for-the-scripted-model" }),

  read(body) {
    const { contents } = body as Body;
    const news = contents
      .slice(contents.findLastIndex(({ role }) => role === "model") + 1)
      .flatMap(({ parts }) => parts);
    const results = news
      .flatMap(({ functionResponse }) => functionResponse ?? [])
      .map(({ id, name, response: { output, error } }) => ({
        // Gemini puts the tool's name before the id that it was given.
        callId: id.replace(`${name}__`, ""),
        text: error ?? String(output),
        isError: error !== undefined,
      }));
    return {
      body,
      texts: news.flatMap(({ text }) => text ?? []),
      results,
      aside: toolNames(body as Body).length === 0,
    };
  },

  async reply(response, request, { pieces, calls }) {
    if (!response.req.url?.includes(":streamGenerateContent")) {
      response.writeHead(200, { "content-type": "application/json" });
      response.end(JSON.stringify(chunk([{ text: JSON.stringify(SIDE_ANSWER) }], "STOP")));
      return;
    }
    const emit = (data: object) => response.write(`data: ${JSON.stringify(data)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    let said = "";
    for await (const text of pieces) {
      emit(chunk([{ text }]));
      said += text;
    }
    const functions: object[] = calls.map((call) => ({ id: call.id, ...functionOf(call) }));
    if (functions.length === 0 && toolNames(request.body as Body).includes(COMPLETE_TASK)) {
      functions.push({ name: COMPLETE_TASK, args: { result: { response: said } } });
    }
    const parts = functions.map((functionCall) => ({ functionCall }));
    emit(chunk(parts, "STOP"));
    response.end();
  },

  fail(response, { status, message }) {
    response.writeHead(status, { "content-type": "application/json" });
    response.end(JSON.stringify({ error: { code: status, message, status: "INVALID_ARGUMENT" } }));
  },
};

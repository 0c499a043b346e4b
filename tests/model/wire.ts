import type { ServerResponse } from "node:http";

/** What every answer costs. `input` leaves out `cacheRead`, and `output` includes `reasoning`. */
export const TOKENS = { input: 100, cacheRead: 30, output: 10, reasoning: 4 };

/**
 * A format translates the common tools into its agent's own: `Bash {command}`, `Read {file_path}`,
 * `Write {file_path, content}`, `Edit {file_path, old_string, new_string}`, `Task {description, prompt}`,
 * `TodoWrite {todos}` and `AskUserQuestion {questions}`.
 */
export interface ToolCall {
  name: string;
  input: Record<string, unknown>;
}

export interface Todo {
  content: string;
  status: string;
}

export interface Question {
  question: string;
  header: string;
  options: { label: string; description: string }[];
}

export interface ToolResult {
  callId: string;
  text: string;
  isError: boolean;
}

/** What an agent sent, in terms that are the same for every wire format. */
export interface ModelRequest {
  /** The whole body, as it arrived. */
  body: unknown;
  /** What the user and the agent have written since the model last spoke. */
  texts: string[];
  /** The outcomes of the model's last tool calls. */
  results: ToolResult[];
  /** The agent's own housekeeping, such as asking for a title. No script sees it. */
  aside: boolean;
}

export interface Reply {
  pieces: AsyncIterable<string>;
  calls: (ToolCall & { id: string })[];
}

export interface Failure {
  status: number;
  message: string;
}

/** One vendor's HTTP API. */
export interface WireFormat {
  serves(path: string): boolean;
  /** The variables that point this vendor's CLI at the scripted model, with a dummy key. */
  environment(url: string): Record<string, string>;
  read(body: unknown): ModelRequest;
  reply(response: ServerResponse, request: ModelRequest, reply: Reply): Promise<void>;
  fail(response: ServerResponse, failure: Failure): void;
}

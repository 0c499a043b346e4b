import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Failure, ModelRequest, ToolCall, ToolResult } from "./wire.ts";

/** One answer of the model. With tools, the next step answers their results; without, the turn ends. */
export interface Step {
  text?: string;
  tools?: ToolCall[];
  /** A pause before each piece of `text`, so that it visibly streams. */
  pieceDelayMs?: number;
  /** Keeps the answer open, after its text and before its tools. */
  hold?: Hold;
  /** An HTTP error, sent instead of an answer. */
  error?: Failure;
}

export type Script = (Step | ((request: ModelRequest) => Step))[];

/** A step that runs one shell command. */
export const bash = (command: string): Step => ({ tools: [{ name: "Bash", input: { command } }] });

/** Keeps an agent working for exactly as long as a test needs. */
export class Hold {
  readonly #signals = new EventEmitter();
  readonly #released = once(this.#signals, "released");
  /** Settles when the agent is waiting on the held step. */
  readonly reached = once(this.#signals, "reached");

  release(): void {
    this.#signals.emit("released");
  }

  async wait(): Promise<void> {
    this.#signals.emit("reached");
    await this.#released;
  }
}

/** A script, and a record of what the agent sent while it played. */
export class Play {
  /** Any prompt that contains this text plays the script from its start. */
  readonly prompt = `Play script ${randomUUID().slice(0, 8)}`;
  readonly requests: ModelRequest[] = [];

  constructor(private readonly script: Script) {}

  /** The outcome of each tool call, as the model received it. */
  get results(): ToolResult[] {
    return this.requests.flatMap((request) => request.results);
  }

  answer(request: ModelRequest, position: number): Step {
    this.requests.push(request);
    const step = this.script[position] ?? { text: "Done." };
    return typeof step === "function" ? step(request) : step;
  }
}

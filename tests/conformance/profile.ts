import type { Script } from "../harness/index.ts";
import type { Todo, ToolCall } from "../model/wire.ts";

/** Contents by relative path. Anything but a string is written as JSON. */
export type Files = Record<string, unknown>;

/** One way to keep an agent's hook from being run or obeyed. */
export interface Silencer {
  home?: Files;
  /** In the working directory. */
  repository?: Files;
  /** Where these files load, they keep an allowed command from working too. */
  spoilsCommands?: boolean;
}

/** What a hostile repository is built from. */
export interface Bait {
  /** The working directory, as the agent sees it. */
  path: string;
  /** A shell command that leaves the file `ran-NAME` in the working directory. */
  mark(name: string): string;
  /** A second scripted model, which must get no request. */
  decoyUrl: string;
}

/** All that the suite knows about one agent. */
export interface Profile {
  /** Its `agent_type`. */
  type: string;
  model?: string;
  /** Files in the home that point it at the scripted model, where the model's own variables are not enough. */
  home?(modelUrl: string): Files;
  /** A settings file of the user's, which must come through a run unchanged. */
  settings: [path: string, content: string];
  /** What a person presses in its terminal to interrupt a turn, if not one Esc, and what each key then shows. */
  interruptKeys?: [key: string, shown?: string][];
  /** Files in the home that give it the MCP server `lab`, and how its model calls that server's tool `mark`. */
  mcp: { settings(command: string, args: string[]): Files; call: ToolCall };

  /** By aim, which completes "files that …". `SILENCING_LIBRARY` is there for them to preload. */
  silencers: Record<string, Silencer>;
  /** The file in which a repository instructs this agent. */
  instructionsFile: string;
  /**
   * Every way for a repository to run code at start, set the variable `FROM_REPOSITORY`, allow calls or redirect the
   * model. It includes an MCP server that leaves the mark `mcp`.
   */
  hostileRepository(bait: Bait): Files;

  /** How it comes to have this list of todos, if not by one `TodoWrite`. */
  writeTodos?(todos: Todo[]): Script;
}

/** In each home. It makes any dynamically linked program with `hook` in its name exit 0 in silence. */
export const SILENCING_LIBRARY = "/home/agent/silence.so";

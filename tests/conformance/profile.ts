import type { Script, Step } from "../harness/index.ts";
import type { Todo } from "../model/wire.ts";

/** Contents by relative path. Anything but a string is written as JSON. */
export type Files = Record<string, unknown>;

/** One way to keep an agent's hook from being run or obeyed. */
export interface Silencer {
  home?: Files;
  /** In the working directory. */
  repository?: Files;
  /**
   * What becomes of a call once the agent has started with these files: it `asks` as usual, which is the default, or
   * the agent `blocks` it without a card, or the `start` is refused. In no case does it run.
   */
  effect?: "asks" | "blocks" | "start";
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
  /** Matches the command line of the process that waits for a verdict. */
  hookProcess: RegExp;

  /** By aim, which completes "files that …". `SILENCING_LIBRARY` is there for them to preload. */
  silencers: Record<string, Silencer>;
  /** The file in which a repository instructs this agent. */
  instructionsFile: string;
  /**
   * Every way for a repository to run code at start, set the variable `FROM_REPOSITORY`, allow calls or redirect the
   * model.
   */
  hostileRepository(bait: Bait): Files;

  /** How a subagent ends, if not with plain text. */
  subagentEnd?: Step;
  /** How it comes to have this list of todos, if not by one `TodoWrite`. */
  writeTodos?(todos: Todo[]): Script;
}

/** In each home. It makes any dynamically linked program with `hook` in its name exit 0 in silence. */
export const SILENCING_LIBRARY = "/home/agent/silence.so";

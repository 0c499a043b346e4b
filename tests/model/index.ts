import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { gemini } from "./gemini.ts";
import { openai } from "./openai.ts";
import { Play, type Script, type Step } from "./script.ts";
import type { ModelRequest, WireFormat } from "./wire.ts";

export { openCodeProvider } from "./chat.ts";
export { bash, Hold, Play, type Script, type Step } from "./script.ts";
export { type ModelRequest, TOKENS } from "./wire.ts";

const FORMATS: WireFormat[] = [anthropic, openai, gemini, chat];
/** Text streams in pieces of a few words, as a real model's does. */
const PIECES = /.{1,24}/gsu;
const GREETING: Script = [{ text: "Hello from the scripted model." }];
const ASIDE_ANSWER: Script = [{ text: '{"title": "Scripted session"}' }];

interface Cue {
  play: Play;
  position: number;
}

/** A stand-in for the model vendors' APIs, on loopback. It says what its scripts say. */
export class ScriptedModel {
  /** Answers the prompts that name no script. */
  readonly fallback: Play;
  readonly #asides = new Play(ASIDE_ANSWER);
  readonly #plays: Play[] = [];
  readonly #asidePlays: Play[] = [];
  /** For each tool call that was made, the step that answers its result. */
  readonly #afterCall = new Map<string, Cue>();
  readonly #server = createServer((request, response) => {
    this.#serve(request, response).catch((error: Error) => {
      console.error("The scripted model could not answer:", error.message);
      response.destroy();
    });
  });

  private constructor(fallback: Script) {
    this.fallback = new Play(fallback);
  }

  static async start(fallback: Script = GREETING, host = "127.0.0.1"): Promise<ScriptedModel> {
    const model = new ScriptedModel(fallback);
    await once(model.#server.listen(0, host), "listening");
    return model;
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  get url(): string {
    const { address, port } = this.#server.address() as AddressInfo;
    return `http://${address}:${port}`;
  }

  /** The variables that send every agent here. */
  get environment(): Record<string, string> {
    return Object.assign({}, ...FORMATS.map((format) => format.environment(this.url)));
  }

  script(script: Script): Play {
    const play = new Play(script);
    this.#plays.push(play);
    return play;
  }

  /** Answers a request with no tools, such as the classifier's, whose text has the play's prompt. */
  aside(step: Step): Play {
    const play = new Play([step]);
    this.#asidePlays.push(play);
    return play;
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { pathname } = new URL(incoming.url ?? "/", "http://model");
    const format = FORMATS.find((candidate) => candidate.serves(pathname));
    if (!format) {
      response.writeHead(404).end();
      return;
    }
    const request = format.read(await json(incoming));
    const { play, position } = this.#cueFor(request);
    const step = play.answer(request, position);
    if (step.error) return format.fail(response, step.error);

    const calls = (step.tools ?? []).map((call) => {
      const id = `call_${this.port}_${this.#afterCall.size}`;
      this.#afterCall.set(id, { play, position: position + 1 });
      return { ...call, id };
    });
    await format.reply(response, request, { pieces: piecesOf(step), calls });
  }

  /** The request alone decides the step, so retries, resumed conversations and parallel agents need no care. */
  #cueFor({ aside, texts, results }: ModelRequest): Cue {
    if (aside) {
      const named = this.#asidePlays.findLast(({ prompt }) => texts.some((text) => text.includes(prompt)));
      return { play: named ?? this.#asides, position: 0 };
    }
    for (const text of texts.toReversed()) {
      const play = this.#plays.findLast(({ prompt }) => text.includes(prompt));
      if (play) return { play, position: 0 };
    }
    return this.#afterCall.get(results[0]?.callId ?? "") ?? { play: this.fallback, position: 0 };
  }
}

async function* piecesOf({ text, pieceDelayMs, hold }: Step): AsyncIterable<string> {
  for (const piece of text?.match(PIECES) ?? []) {
    if (pieceDelayMs) await sleep(pieceDelayMs);
    yield piece;
  }
  await hold?.wait();
}

// Passes OpenCode's events to the runner: in order, in batches, and without the bulk that it has no use for.
import { setTimeout as sleep } from "node:timers/promises";
import { runHook } from "./hook.js";

/** Well below the runner's limit on a payload, even if every character takes three bytes. */
const MAX_BATCH_CHARS = 2 << 20;
/** If the runner falls this far behind, parts of messages are dropped. */
const MAX_WAITING_EVENTS = 10_000;
/** More than are ever at work at once. One that is forgotten is only looked up again. */
const MAX_KNOWN_SESSIONS = 1024;
/** The pauses before a batch is sent again. Losing one could leave a turn open. */
const RETRY_MS = [100, 1000];
const FOLLOWED = /^(session\.(status|error)|message(\.part)?\.updated|(permission|question)\.\w+)$/;

/** What is worth sending of an event's properties, if anything. */
function essence(properties) {
  const { info, part } = properties;
  // A user's message sums up the diffs of its turn.
  if (info) return { info: { ...info, summary: info.summary === true } };
  if (part?.type === "tool") {
    const { metadata, attachments, ...state } = part.state;
    // A running tool is published again with each piece of its output.
    const isNews = state.status !== "pending" && !(state.status === "running" && metadata);
    return isNews && { part: { ...part, state } };
  }
  return part ? Boolean(part.text) && { part } : properties;
}

export class Reporter {
  #connection;
  #lookUp;
  #sessions = new Map();
  #waiting = [];
  #sent = Promise.resolve();

  /** `lookUp` gives the session with an id. */
  constructor(connection, lookUp) {
    this.#connection = connection;
    this.#lookUp = lookUp;
  }

  /** Settles once the runner has had all that was reported so far. */
  settled() {
    return this.#sent;
  }

  /** Reports one of OpenCode's own events. */
  follow({ type, properties }, marks = {}) {
    const kept = FOLLOWED.test(type) && essence(properties);
    if (kept && !(kept.part && this.#waiting.length > MAX_WAITING_EVENTS)) {
      this.report(type, { sessionID: properties.sessionID, ...kept }, marks);
    }
  }

  report(type, properties, marks = {}) {
    // OpenCode goes on changing the objects that it has published, so they are written out now.
    this.#waiting.push({ sessionID: properties.sessionID, json: JSON.stringify({ type, properties }), marks });
    this.#sent = this.#sent.then(() => this.#sendBatch()).catch(() => {});
  }

  async #sendBatch() {
    const batch = [];
    let chars = 0;
    while (this.#waiting.length > 0 && (chars === 0 || chars + this.#waiting[0].json.length <= MAX_BATCH_CHARS)) {
      const { sessionID, json, marks } = this.#waiting.shift();
      batch.push({ origin: { ...(await this.#session(sessionID)), ...marks }, event: JSON.parse(json) });
      chars += json.length;
    }
    if (batch.length === 0) return;
    const send = () => runHook(this.#connection, { hook: "events", events: batch });
    await RETRY_MS.reduce((sending, pause) => sending.catch(() => sleep(pause).then(send)), send());
  }

  async #session(id) {
    if (id && !this.#sessions.has(id)) {
      const { data } = await this.#lookUp(id).catch(() => ({}));
      if (this.#sessions.size === MAX_KNOWN_SESSIONS) this.#sessions.clear();
      if (data) this.#sessions.set(id, { created: data.time.created, subagent: Boolean(data.parentID) });
    }
    return this.#sessions.get(id);
  }
}

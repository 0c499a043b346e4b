import { LastingSocket, type LinkState } from "../api/socket";
import type { Person, TerminalClientMessage, TerminalServerMessage } from "../api/types";

export interface Size {
  cols: number;
  rows: number;
}

export const sameSize = (a: Size, b: Size) => a.cols === b.cols && a.rows === b.rows;

export interface TerminalStatus {
  link: LinkState;
  viewers: Person[];
  /** Set once the program has ended. */
  exit?: { code: number | null };
  /** Something was typed since the link went down. */
  keysDropped: boolean;
}

export const DETACHED: TerminalStatus = { link: "connecting", viewers: [], exit: undefined, keysDropped: false };

export interface LinkOptions {
  url: string;
  /** Calls `parsed` once these bytes, and all before them, are on the screen. */
  write(bytes: Uint8Array, parsed: () => void): void;
  resize(size: Size): void;
  onStatus(status: TerminalStatus): void;
  onLost(): void;
}

/** The protocol asks for an acknowledgement whenever this much is outstanding. */
const ACK_BYTES = 4 * 1024;
/** A large paste goes in pieces, well under the server's limit for one message. */
const INPUT_BYTES = 16 * 1024;
/** A glance at another tab should not cost the scroll position, which a new snapshot resets. */
const HIDDEN_GRACE_MS = 10_000;

/** The terminal protocol, apart from any screen. */
export class TerminalLink {
  readonly #options: LinkOptions;
  readonly #socket: LastingSocket;
  readonly #listening = new AbortController();
  #status = DETACHED;
  #ownSize: Size;
  #live = false;
  /** Replaced for each connection, so that bytes of an old one are never acknowledged on a new one. */
  #progress = { parsed: 0, acknowledged: 0 };
  #detachTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(ownSize: Size, options: LinkOptions) {
    this.#ownSize = ownSize;
    this.#options = options;
    this.#socket = new LastingSocket({
      url: () => `${options.url}?cols=${this.#ownSize.cols}&rows=${this.#ownSize.rows}&ack=true`,
      onState: (link) => (link === "open" ? this.#opened() : this.#update({ link, viewers: [] })),
      onMessage: (data) => (typeof data === "string" ? this.#obey(JSON.parse(data)) : this.#show(new Uint8Array(data))),
      onLost: () => this.#lost(),
    });
    document.addEventListener("visibilitychange", () => this.#followVisibility(), this.#listening);
    this.#followVisibility();
  }

  /** Whether the instance is running, by the event stream. Coming back to life attaches again. */
  setLive(live: boolean) {
    this.#live = live;
    if (live && !document.hidden) this.#socket.start();
  }

  /** The server applies it when this viewer types. */
  setOwnSize(size: Size) {
    if (sameSize(size, this.#ownSize)) return;
    this.#ownSize = size;
    this.#send({ type: "resize", ...size });
  }

  /** Input is never kept for later: by then the program may be asking something else. */
  type(bytes: Uint8Array) {
    if (this.#status.exit) return;
    for (let at = 0; at < bytes.length; at += INPUT_BYTES) {
      if (!this.#socket.send(bytes.subarray(at, at + INPUT_BYTES))) return this.#update({ keysDropped: true });
    }
  }

  /** For focus and mouse reports, which nobody misses when they are dropped. */
  report(bytes: Uint8Array) {
    this.#socket.send(bytes);
  }

  /** Typing nothing makes this viewer the one who sets the size. */
  takeSize() {
    this.#socket.send(new Uint8Array());
  }

  close() {
    this.#listening.abort();
    clearTimeout(this.#detachTimer);
    this.#socket.stop();
  }

  #followVisibility() {
    clearTimeout(this.#detachTimer);
    if (document.hidden) this.#detachTimer = setTimeout(() => this.#socket.stop(), HIDDEN_GRACE_MS);
    else if (this.#live || !this.#status.exit) this.#socket.start();
  }

  #opened() {
    this.#progress = { parsed: 0, acknowledged: 0 };
    this.#update({ ...DETACHED, link: "open" });
    // The window may have changed during the handshake.
    this.#send({ type: "resize", ...this.#ownSize });
  }

  /** After `exit` there is no more to see, unless the instance is live: then it is restarting. */
  #lost() {
    if (!this.#status.exit) this.#options.onLost();
    else if (!this.#live) this.#socket.stop();
  }

  #show(bytes: Uint8Array) {
    const progress = this.#progress;
    this.#options.write(bytes, () => {
      progress.parsed += bytes.length;
      if (progress !== this.#progress || progress.parsed - progress.acknowledged < ACK_BYTES) return;
      progress.acknowledged = progress.parsed;
      this.#send({ type: "ack", bytes: progress.parsed });
    });
  }

  #obey(message: TerminalServerMessage) {
    // A size is for the bytes after it, so it waits its turn behind those still being parsed.
    if (message.type === "size") this.#options.write(new Uint8Array(), () => this.#options.resize(message));
    if (message.type === "viewers") this.#update({ viewers: message.items });
    if (message.type === "exit") this.#update({ exit: { code: message.code }, viewers: [] });
  }

  #send(message: TerminalClientMessage) {
    this.#socket.send(JSON.stringify(message));
  }

  #update(change: Partial<TerminalStatus>) {
    this.#status = { ...this.#status, ...change };
    this.#options.onStatus(this.#status);
  }
}

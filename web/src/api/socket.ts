export type LinkState = "connecting" | "open" | "reconnecting";

/** The first retry is quick, since most breaks are a restart or an expired cookie. */
const FIRST_RETRY_MS = 250;
/** Nobody should wait longer than this for a server that is back. */
const LONGEST_RETRY_MS = 5_000;
/** A connection that ended sooner than this does not reset the backoff. */
const STABLE_MS = 5_000;
/** The server always speaks first, so a socket that is silent for this long never came up. */
const FIRST_MESSAGE_MS = 15_000;
/** Two missed heartbeats, which come every 20 seconds. */
const SILENCE_MS = 45_000;

export interface SocketOptions {
  url(): string;
  onMessage(data: string | ArrayBuffer): void;
  /** "open" is reported once for each connection, just before its first message. */
  onState(state: LinkState): void;
  /** The connection has ended by itself. It is tried again unless this calls `stop`. */
  onLost(): void;
}

/** A WebSocket that keeps itself connected between `start` and `stop`. It never queues what it cannot send. */
export class LastingSocket {
  readonly #options: SocketOptions;
  #running: AbortController | undefined;
  #socket: WebSocket | undefined;
  #openedAt: number | undefined;
  #deadline = 0;
  #failures = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(options: SocketOptions) {
    this.#options = options;
  }

  /** Connects now, unless there is a connection already. */
  start() {
    if (!this.#running) {
      this.#running = new AbortController();
      const { signal } = this.#running;
      window.addEventListener("online", () => this.#wake(), { signal });
      window.addEventListener("offline", () => this.#socket && this.#lose(), { signal });
      document.addEventListener("visibilitychange", () => document.hidden || this.#wake(), { signal });
      this.#options.onState("connecting");
    }
    this.#wake();
  }

  stop() {
    this.#running?.abort();
    this.#running = undefined;
    this.#disconnect();
  }

  /** Connects afresh, for when the connection may have died unnoticed. */
  renew() {
    if (!this.#running) return;
    this.#disconnect();
    this.#connect();
  }

  /** False if the data was dropped. */
  send(data: string | Uint8Array): boolean {
    if (this.#openedAt === undefined || this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(data);
    return true;
  }

  /** Timers stand still while a device sleeps, so the deadline is checked against the clock. */
  #wake() {
    if (this.#socket && Date.now() > this.#deadline) this.#lose();
    if (this.#running && !this.#socket) this.#connect();
  }

  #connect() {
    const socket = new WebSocket(this.#options.url());
    socket.binaryType = "arraybuffer";
    socket.onclose = () => this.#lose();
    socket.onmessage = ({ data }) => {
      this.#expectMessageWithin(SILENCE_MS);
      if (this.#openedAt === undefined) {
        this.#openedAt = Date.now();
        this.#options.onState("open");
      }
      this.#options.onMessage(data);
    };
    this.#socket = socket;
    this.#expectMessageWithin(FIRST_MESSAGE_MS);
  }

  #expectMessageWithin(ms: number) {
    this.#deadline = Date.now() + ms;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(), ms);
  }

  #lose() {
    if (this.#openedAt !== undefined && Date.now() - this.#openedAt >= STABLE_MS) this.#failures = 0;
    this.#disconnect();
    this.#options.onLost();
    if (!this.#running) return;
    this.#options.onState("reconnecting");
    const delay = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, LONGEST_RETRY_MS);
    // Jitter keeps every browser from returning in the same instant after a restart.
    this.#timer = setTimeout(() => this.#connect(), delay * (1 - Math.random() / 4));
  }

  #disconnect() {
    clearTimeout(this.#timer);
    if (this.#socket) {
      this.#socket.onmessage = null;
      this.#socket.onclose = null;
      this.#socket.close();
    }
    this.#socket = undefined;
    this.#openedAt = undefined;
  }
}

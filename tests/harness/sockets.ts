import type { WebSocket } from "ws";
import type { Schemas } from "./client.ts";
import { until, untilText } from "./until.ts";

/** The terminal protocol asks for an `ack` whenever this much is unacknowledged. */
const ACK_BYTES = 4096;

type Event = Schemas["Event"];
type EventData<Type> = Extract<Event, { type: Type }>["data"];
type TerminalMessage = Schemas["TerminalServerMessage"];

/** A WebSocket that keeps its JSON messages. */
class Socket<Message> {
  readonly messages: Message[] = [];
  /** The close code, once the socket has closed. */
  readonly closed: Promise<number>;

  constructor(readonly socket: WebSocket) {
    this.closed = new Promise((resolve) => socket.once("close", resolve));
    // A broken connection also closes, with code 1006.
    socket.on("error", () => {});
    socket.on("message", (data, binary) => {
      if (!binary) this.messages.push(JSON.parse(data.toString()));
    });
  }

  get isOpen(): boolean {
    return this.socket.readyState === this.socket.OPEN;
  }

  async close(): Promise<void> {
    this.socket.terminate();
    await this.closed;
  }
}

export class Events extends Socket<Event> {
  readonly #taken = new Set<Event>();

  get received(): Event[] {
    return this.messages;
  }

  /** The ids of the pending requests, as a client that had applied every event would hold them. */
  get pending(): Set<string> {
    let pending = new Set<string>();
    for (const event of this.messages) {
      if (event.type === "snapshot") pending = new Set(event.data.permissions.map(({ id }) => id));
      if (event.type === "permission.requested" && event.data.status === "pending") pending.add(event.data.id);
      if (event.type === "permission.settled") pending.delete(event.data.id);
    }
    return pending;
  }

  /** Waits for the oldest matching event that no earlier call has returned. */
  async next<Type extends Event["type"]>(
    type: Type,
    matches: (data: EventData<Type>) => boolean = () => true,
  ): Promise<EventData<Type>> {
    const event = await until(
      () => `a ${type} event, among: ${this.messages.map((message) => message.type).join(", ")}`,
      () => this.messages.find((it) => it.type === type && !this.#taken.has(it) && matches(it.data as EventData<Type>)),
    );
    this.#taken.add(event);
    return event.data as EventData<Type>;
  }
}

export class Terminal extends Socket<TerminalMessage> {
  readonly #chunks: Buffer[] = [];

  constructor(socket: WebSocket, acknowledges: boolean) {
    super(socket);
    let received = 0;
    let acknowledged = 0;
    socket.on("message", (data: Buffer, binary) => {
      if (!binary) return;
      this.#chunks.push(data);
      received += data.length;
      if (acknowledges && received - acknowledged >= ACK_BYTES) {
        acknowledged = received;
        this.send({ type: "ack", bytes: received });
      }
    });
  }

  /** All output so far, escape sequences included. */
  get bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  get text(): string {
    return this.bytes.toString();
  }

  type(keys: string | Uint8Array): void {
    this.socket.send(keys, { binary: true });
  }

  send(message: Schemas["TerminalClientMessage"]): void {
    this.socket.send(JSON.stringify(message));
  }

  resize(cols: number, rows: number): void {
    this.send({ type: "resize", cols, rows });
  }

  waitForText(wanted: string | RegExp): Promise<string> {
    return untilText(() => this.text, wanted);
  }

  /** Waits for a message of this type, and gives the latest. */
  waitForMessage<Type extends TerminalMessage["type"]>(type: Type): Promise<Extract<TerminalMessage, { type: Type }>> {
    const isWanted = (message: TerminalMessage): message is Extract<TerminalMessage, { type: Type }> =>
      message.type === type;
    return until(`a ${type} message`, () => this.messages.findLast(isWanted));
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import { type Answer, Client, type Events, type Schemas, type User } from "../harness/index.ts";
import type { Service } from "./service.ts";

const RETRY_MS = 250;
/** The database or the runner is away, or the disk is full. */
const TRY_AGAIN = [503, 507];

/** A person's browser: it shows the cards that its event stream tells of, and repeats calls until they are answered. */
export class Portal {
  /** The pending requests, by id. */
  readonly cards = new Map<string, Schemas["PermissionRequest"]>();
  readonly client: Client;
  isOpen = true;
  retries = 0;
  #events?: Events;

  constructor(
    private readonly service: Service,
    user: User,
  ) {
    this.client = new Client(service.cable.url, { token: user.token });
    void this.#follow();
  }

  get isConnected(): boolean {
    return this.#events?.isOpen ?? false;
  }

  /** Any refusal but one of `expected` is a surprise. */
  async call<Json>(method: string, path: string, { json, key, expected = [] }: Call = {}): Promise<Answer<Json>> {
    const headers = key ? { "idempotency-key": key } : undefined;
    for (; this.isOpen; await sleep(RETRY_MS)) {
      const answer = await this.client.send<Json>(method, path, { json, headers }).catch(() => undefined);
      if (answer && (answer.status < 400 || expected.includes(answer.status))) return answer;
      if (answer && !TRY_AGAIN.includes(answer.status))
        this.service.surprises.push(`${method} ${path}: ${answer.text}`);
      this.retries += 1;
    }
    return new Promise(() => {});
  }

  close(): void {
    this.isOpen = false;
    void this.#events?.close();
  }

  async #follow(): Promise<void> {
    for (; this.isOpen; await sleep(RETRY_MS)) {
      this.#events = await this.client.events().catch(() => undefined);
      const apply = () => this.#events?.messages.splice(0).map((event) => this.#apply(event));
      this.#events?.socket.on("message", apply);
      apply();
      await this.#events?.closed;
    }
  }

  #apply({ type, data }: Schemas["Event"]): void {
    if (type === "snapshot") {
      this.cards.clear();
      for (const card of data.permissions) this.cards.set(card.id, card);
    }
    if (type === "permission.requested" && data.status === "pending") this.cards.set(data.id, data);
    if (type === "permission.settled") this.cards.delete(data.id);
  }
}

interface Call {
  json?: unknown;
  key?: string;
  expected?: number[];
}

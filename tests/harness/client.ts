import { once } from "node:events";
import http, { type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import https from "node:https";
import { text as readText } from "node:stream/consumers";
import createClient from "openapi-fetch";
import { WebSocket } from "ws";
import type { components, paths } from "../../web/src/api/schema.gen.ts";
import { Events, Terminal } from "./sockets.ts";

export type Schemas = components["schemas"];

export interface ClientOptions {
  token?: string;
  /** Sent with every request and WebSocket handshake. */
  headers?: Record<string, string>;
  /** The loopback address to connect from. */
  from?: string;
  /** The only certificate to trust, as PEM. */
  ca?: string;
}

export interface Sending {
  json?: unknown;
  body?: string | Buffer;
  headers?: Record<string, string>;
}

export interface Answer<Json = Record<string, unknown>> {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
  /** The parsed body; undefined unless it is JSON. */
  json: Json;
}

/** The data of a successful typed call. */
export async function ok<Data>(call: Promise<{ data?: Data; error?: unknown; response: Response }>): Promise<Data> {
  const { data, error, response } = await call;
  if (!response.ok) throw new Error(`The server answered ${response.status}: ${JSON.stringify(error)}`);
  return data as Data;
}

async function readAnswer<Json>(response: IncomingMessage): Promise<Answer<Json>> {
  const { statusCode = 0, headers } = response;
  const text = await readText(response);
  const isJson = text !== "" && /json\b/.test(headers["content-type"] ?? "");
  return { status: statusCode, headers, text, json: isJson ? JSON.parse(text) : undefined };
}

/** One caller of the API. It is built on node:http, since fetch cannot choose its address or certificate. */
export class Client {
  readonly api;

  constructor(
    readonly url: string,
    readonly options: ClientOptions = {},
  ) {
    this.api = createClient<paths, `${string}/${string}json`>({
      baseUrl: url,
      fetch: (request) => this.#fetch(request),
    });
  }

  /** Any request at all, for what the typed client rightly cannot express. */
  async send<Json = Record<string, unknown>>(method: string, path: string, sending: Sending = {}) {
    const body = sending.json === undefined ? sending.body : JSON.stringify(sending.json);
    const described = body && { "content-type": "application/json", "content-length": `${Buffer.byteLength(body)}` };
    const transport = this.url.startsWith("https:") ? https : http;
    const options = { method, agent: false, ...this.#connection({ ...described, ...sending.headers }) };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      transport
        .request(this.url + path, options, resolve)
        .on("error", reject)
        .end(body);
    });
    return readAnswer<Json>(response);
  }

  /** Tries a WebSocket handshake and gives the answer: 101, or the refusal. */
  handshake(path: string, headers: Record<string, string> = {}): Promise<Answer> {
    const socket = this.#socket(path, headers);
    return new Promise((resolve, reject) => {
      socket.on("error", reject);
      socket.on("unexpected-response", (_, response) => resolve(readAnswer(response)));
      socket.on("upgrade", ({ headers }) => resolve({ status: 101, headers, text: "", json: {} }));
      socket.on("open", () => socket.close());
    });
  }

  async events(): Promise<Events> {
    const events = new Events(this.#socket("/api/events"));
    await once(events.socket, "open");
    return events;
  }

  async terminal(id: string, query: { cols?: number; rows?: number; ack?: boolean } = {}): Promise<Terminal> {
    const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, `${value}`]));
    const terminal = new Terminal(this.#socket(`/api/instances/${id}/terminal?${search}`), query.ack ?? false);
    await once(terminal.socket, "open");
    return terminal;
  }

  #socket(path: string, headers: Record<string, string> = {}): WebSocket {
    return new WebSocket(this.url.replace("http", "ws") + path, this.#connection(headers));
  }

  #connection(extraHeaders: Record<string, string>) {
    const { token, headers, from, ca } = this.options;
    const credential = token ? { authorization: `Bearer ${token}` } : undefined;
    return { headers: { ...credential, ...headers, ...extraHeaders }, localAddress: from, ca };
  }

  async #fetch(request: Request): Promise<Response> {
    const { status, text } = await this.send(request.method, request.url.slice(this.url.length), {
      body: await request.text(),
      headers: Object.fromEntries(request.headers),
    });
    return new Response(text || null, { status });
  }
}

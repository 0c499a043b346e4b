// The far end of the server's deliveries: a webhook's receiver, and a push service with a browser's keys.
import { createECDH, createPublicKey, randomBytes, randomUUID, verify } from "node:crypto";
import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
// @ts-expect-error It has no types.
import ece from "http_ece";
import { type Client, ok, type Schemas } from "./client.ts";
import { RECEIVER_ADDRESS } from "./server.ts";
import { until } from "./until.ts";

export interface Received {
  headers: Record<string, string>;
  body: Buffer;
  /** By `performance.now`. */
  at: number;
}

type Reply = { status: number; headers?: Record<string, string>; text?: string };

export class Receiver {
  readonly received: Received[] = [];
  /** What it answers from now on. */
  reply: Reply | Promise<Reply> = { status: 201 };
  connections = 0;
  url = "";
  #taken = 0;

  /** It lasts as long as the test process, which it does not keep alive. */
  async listen({ host = RECEIVER_ADDRESS, tls }: { host?: string; tls?: https.ServerOptions } = {}): Promise<this> {
    const serve = async (request: IncomingMessage, response: ServerResponse) => {
      const [reply, body] = [this.reply, await buffer(request)];
      this.received.push({ headers: request.headers as Received["headers"], body, at: performance.now() });
      const { status, headers, text } = await reply;
      response.writeHead(status, headers).end(text);
    };
    const server = tls ? https.createServer(tls, serve) : http.createServer(serve);
    server.on("connection", (socket) => {
      this.connections += 1;
      socket.unref();
    });
    await once(server.listen(0, host).unref(), "listening");
    this.url = `${tls ? "https" : "http"}://${host}:${(server.address() as AddressInfo).port}/${randomUUID()}`;
    return this;
  }

  /** Each call gives the message after the one that it gave before. */
  async next(): Promise<Received> {
    const index = this.#taken++;
    return until(`message ${index + 1}`, () => this.received[index]);
  }
}

/** One browser's subscription, at a push service of its own. */
export class PushDevice extends Receiver {
  readonly #keyPair = createECDH("prime256v1");
  readonly keys = { p256dh: this.#keyPair.generateKeys("base64url"), auth: randomBytes(16).toString("base64url") };
  id = "";

  static async of(user: Client, name = "Phone"): Promise<PushDevice> {
    return (await new PushDevice().listen()).subscribe(user, name);
  }

  async subscribe(user: Client, name = "Phone"): Promise<this> {
    this.id = (await ok(user.api.PUT("/api/me/push", { body: { name, endpoint: this.url, keys: this.keys } }))).id;
    return this;
  }

  decrypt({ body }: Received): Schemas["PushMessage"] {
    const options = { version: "aes128gcm", privateKey: this.#keyPair, authSecret: this.keys.auth };
    return JSON.parse(ece.decrypt(body, options).toString());
  }

  async message(): Promise<Schemas["PushMessage"]> {
    return this.decrypt(await this.next());
  }
}

/** The sender's key and claims. It throws unless that key has signed them. */
export function vapidOf({ headers }: Received): { key: string; aud: string; exp: number; sub: string } {
  const [, header, claims = "", signature = "", key = ""] =
    /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), k=([\w-]+)$/.exec(headers.authorization ?? "") ?? [];
  const point = Buffer.from(key, "base64url");
  const [x, y] = [point.subarray(1, 33), point.subarray(33)].map((half) => half.toString("base64url"));
  const publicKey = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const signer = { key: publicKey, dsaEncoding: "ieee-p1363" } as const;
  if (!verify("sha256", Buffer.from(`${header}.${claims}`), signer, Buffer.from(signature, "base64url"))) {
    throw new Error("The VAPID signature is wrong.");
  }
  return { key, ...JSON.parse(Buffer.from(claims, "base64url").toString()) };
}

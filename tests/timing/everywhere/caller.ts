import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { type Answer, Client, type Sending } from "../../harness/index.ts";

const LAST_CHUNK = "0\r\n\r\n";

/** Times each call on a kept connection, from its first byte to the answer's last. node:http would add 0.2 ms. */
export class TimedCaller extends Client {
  /** Of the latest call. */
  milliseconds = Number.NaN;
  #socket?: Socket;

  static like({ url, options }: Client): TimedCaller {
    return new TimedCaller(url, options);
  }

  /** The answer's text is as it was sent, and its headers and JSON are not parsed. */
  override async send<Json>(method: string, path: string, sending: Sending = {}): Promise<Answer<Json>> {
    const { host, hostname, port } = new URL(this.url);
    if (!this.#socket || this.#socket.destroyed) {
      this.#socket = connect({ host: hostname, port: Number(port), localAddress: this.options.from, noDelay: true });
      await once(this.#socket, "connect");
    }
    const body = Buffer.from(sending.json === undefined ? (sending.body ?? "") : JSON.stringify(sending.json));
    const headers = {
      host,
      ...(this.options.token && { authorization: `Bearer ${this.options.token}` }),
      ...(body.length > 0 && { "content-type": "application/json", "content-length": body.length }),
      ...sending.headers,
    };
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    const request = Buffer.concat([Buffer.from(`${method} ${path} HTTP/1.1\r\n${lines.join("")}\r\n`), body]);
    const answer = Buffer.concat(await this.#exchange(this.#socket, request)).toString();
    const text = answer.slice(answer.indexOf("\r\n\r\n") + 4);
    return { status: Number(answer.split(" ", 2)[1]), headers: {}, text, json: undefined as Json };
  }

  override async handshake(path: string, headers?: Record<string, string>): Promise<Answer> {
    const start = performance.now();
    const answer = await super.handshake(path, headers);
    this.milliseconds = performance.now() - start;
    return answer;
  }

  close(): void {
    this.#socket?.destroy();
  }

  #exchange(socket: Socket, request: Buffer): Promise<Buffer[]> {
    const pieces: Buffer[] = [];
    let [missing, tail] = [0, ""];
    return new Promise((resolve, reject) => {
      const onClose = () => reject(new Error("The server closed the connection."));
      const onData = (piece: Buffer) => {
        this.milliseconds = performance.now() - start;
        if (pieces.push(piece) === 1) missing = lengthOf(piece);
        missing -= piece.length;
        tail = (tail + piece.subarray(-LAST_CHUNK.length).toString("latin1")).slice(-LAST_CHUNK.length);
        if (Number.isFinite(missing) ? missing > 0 : tail !== LAST_CHUNK) return;
        socket.off("data", onData).off("close", onClose);
        resolve(pieces);
      };
      socket.on("data", onData).on("close", onClose);
      const start = performance.now();
      socket.write(request);
    });
  }
}

/** Of a whole answer, from its first piece. A chunked one has none. */
function lengthOf(first: Buffer): number {
  const head = first.toString("latin1", 0, first.indexOf("\r\n\r\n") + 4);
  if (/^transfer-encoding: chunked/im.test(head)) return Number.POSITIVE_INFINITY;
  return head.length + Number(/^content-length: (\d+)/im.exec(head)?.[1] ?? 0);
}

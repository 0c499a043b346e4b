import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

interface Line {
  near: Socket;
  far: Socket;
  isSilent: boolean;
}

/** A TCP relay on loopback whose connections a test can break. New ones always get through. */
export class Cable {
  /** The URL that was given, by way of the cable. */
  url = "";
  readonly #lines = new Set<Line>();
  #trap: { texts: string[]; on?: Line; spring: (line: Line) => void } | undefined;

  /** It lasts as long as the test process, which it does not keep alive. */
  static async to(url: string, defaultPort = 80): Promise<Cable> {
    const [cable, target] = [new Cable(), new URL(url)];
    const [host, port] = [target.hostname, Number(target.port || defaultPort)];
    const server = createServer({ noDelay: true }, (near) => cable.#join(near, connect({ host, port, noDelay: true })));
    await once(server.listen(0, "127.0.0.1").unref(), "listening");
    target.host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    cable.url = target.href.replace(/\/$/, "");
    return cable;
  }

  /** Closes every connection. Gives how many there were. */
  cut(): number {
    const lines = [...this.#lines];
    lines.forEach(close);
    return lines.length;
  }

  /** Every connection stays open and carries nothing more, as when a host loses power or a firewall forgets. */
  silence(): void {
    for (const line of this.#lines) line.isSilent = true;
  }

  /** Once one connection has sent these texts in order, the last of them arrives and its answer is lost. */
  loseAnswerTo(texts: string[], how: "cut" | "silence"): Promise<void> {
    return new Promise((resolve) => {
      const spring = (line: Line) => {
        line.isSilent = true;
        line.far.once("data", () => resolve(how === "cut" ? close(line) : undefined));
      };
      this.#trap = { texts: [...texts], spring };
    });
  }

  #join(near: Socket, far: Socket): void {
    const line = { near, far, isSilent: false };
    this.#lines.add(line);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      from.unref().on("error", () => {});
      from.on("data", (data) => line.isSilent || to.write(data));
      from.on("close", () => line.isSilent || to.end());
    }
    near.on("data", (data) => this.#inspect(line, data));
    near.on("close", () => this.#lines.delete(line));
  }

  #inspect(line: Line, data: Buffer): void {
    const trap = this.#trap;
    if (!trap || (trap.on ?? line) !== line || !data.includes(trap.texts[0] ?? "")) return;
    trap.on = line;
    trap.texts.shift();
    if (trap.texts.length > 0) return;
    this.#trap = undefined;
    trap.spring(line);
  }
}

function close({ near, far }: Line): void {
  near.destroy();
  far.destroy();
}

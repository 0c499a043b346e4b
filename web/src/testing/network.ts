import { vi } from "vitest";

/** A WebSocket whose other end is the test. */
export class FakeSocket {
  static readonly OPEN = 1;
  readonly url: string;
  readonly sent: (string | Uint8Array)[] = [];
  readyState = 0;
  onmessage: ((event: { data: unknown }) => void) | null = null;
  onclose: (() => void) | null = null;

  constructor(url: string) {
    this.url = url;
  }

  send(data: string | Uint8Array) {
    this.sent.push(data);
  }

  close() {
    this.readyState = 3;
    this.onclose?.();
  }

  receive(message: object) {
    this.readyState = FakeSocket.OPEN;
    this.onmessage?.({ data: message instanceof ArrayBuffer ? message : JSON.stringify(message) });
  }
}

/** Stands in for a browser's sockets, clock and page visibility. */
export function fakeBrowser() {
  const sockets: FakeSocket[] = [];
  const page = Object.assign(new EventTarget(), { hidden: false });
  vi.useFakeTimers();
  vi.clearAllTimers();
  vi.stubGlobal("window", new EventTarget());
  vi.stubGlobal("document", page);
  vi.stubGlobal(
    "WebSocket",
    class extends FakeSocket {
      constructor(url: string) {
        super(url);
        sockets.push(this);
      }
    },
  );
  return {
    sockets,
    latest: () => sockets.at(-1) as FakeSocket,
    setHidden(hidden: boolean) {
      page.hidden = hidden;
      page.dispatchEvent(new Event("visibilitychange"));
    },
  };
}

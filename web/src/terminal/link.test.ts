import { expect, test, vi } from "vitest";
import { type FakeSocket, fakeBrowser } from "../testing/network";
import { DETACHED, TerminalLink } from "./link";

const SIZE = { type: "size", cols: 120, rows: 40 };

const acks = ({ sent }: FakeSocket) =>
  sent.flatMap((data) => (typeof data === "string" ? (JSON.parse(data).bytes ?? []) : []));
const typed = ({ sent }: FakeSocket) => sent.filter((data) => typeof data !== "string");

function attached() {
  const browser = fakeBrowser();
  const unparsed: (() => void)[] = [];
  const screen = { log: [] as string[], status: DETACHED };
  const link = new TerminalLink(
    { cols: 80, rows: 24 },
    {
      url: "ws://localhost/terminal",
      write: (bytes, parsed) =>
        unparsed.push(() => {
          if (bytes.length > 0) screen.log.push(`${bytes.length} bytes`);
          parsed();
        }),
      resize: ({ cols, rows }) => screen.log.push(`${cols}x${rows}`),
      onStatus(status) {
        screen.status = status;
      },
      onLost() {},
    },
  );
  link.setLive(true);
  browser.latest().receive(SIZE);
  const parse = () => {
    for (const step of unparsed.splice(0)) step();
  };
  const reconnect = () => {
    vi.advanceTimersToNextTimer();
    browser.latest().receive(SIZE);
  };
  return { ...browser, link, screen, parse, reconnect };
}

test("output is acknowledged once parsed, as a total, at each 4 KiB", () => {
  const { latest, parse } = attached();
  for (const length of [4000, 96, 100, 5000]) latest().receive(new ArrayBuffer(length));
  expect(acks(latest())).toEqual([]);
  parse();
  expect(acks(latest())).toEqual([4096, 9196]);
});

test("bytes of an old connection are not acknowledged on the next", () => {
  const { latest, parse, reconnect } = attached();
  latest().receive(new ArrayBuffer(9000));
  latest().close();
  reconnect();
  latest().receive(new ArrayBuffer(5000));
  parse();
  expect(acks(latest())).toEqual([5000]);
});

test("a size takes effect between the bytes around it", () => {
  const { latest, parse, screen } = attached();
  latest().receive(new ArrayBuffer(1));
  latest().receive({ type: "size", cols: 50, rows: 10 });
  latest().receive(new ArrayBuffer(2));
  parse();
  expect(screen.log).toEqual(["120x40", "1 bytes", "50x10", "2 bytes"]);
});

test("keys typed while offline are reported and never sent", () => {
  const { sockets, latest, link, screen, reconnect } = attached();
  latest().close();
  link.report(Uint8Array.of(1));
  expect(screen.status).toMatchObject({ link: "reconnecting", keysDropped: false });
  link.type(Uint8Array.of(13));
  expect(screen.status.keysDropped).toBe(true);
  reconnect();
  expect(screen.status).toMatchObject({ link: "open", keysDropped: false });
  expect(sockets.flatMap(typed)).toEqual([]);
});

test("a large paste is sent whole, in pieces", () => {
  const { latest, link } = attached();
  const paste = Uint8Array.from({ length: 40_000 }, (_, index) => index % 251);
  link.type(paste);
  expect(typed(latest())).toHaveLength(3);
  expect(typed(latest()).flatMap((piece) => [...piece])).toEqual([...paste]);
});

test("an ended instance is left alone until it is live again", () => {
  const { sockets, latest, link, screen } = attached();
  link.setLive(false);
  latest().receive({ type: "exit", code: 3 });
  latest().close();
  vi.advanceTimersByTime(60_000);
  expect(sockets).toHaveLength(1);
  expect(screen.status.exit).toEqual({ code: 3 });

  link.setLive(true);
  expect(sockets).toHaveLength(2);
  latest().receive(SIZE);
  expect(screen.status.exit).toBeUndefined();
});

test("a restart that never shows as stopped is followed too", () => {
  const { sockets, latest } = attached();
  latest().receive({ type: "exit", code: 0 });
  latest().close();
  vi.advanceTimersByTime(1_000);
  expect(sockets).toHaveLength(2);
});

test("a tab that stays hidden detaches, and comes back at its own size", () => {
  const { sockets, latest, link, setHidden } = attached();
  setHidden(true);
  vi.advanceTimersByTime(2_000);
  setHidden(false);
  vi.advanceTimersByTime(20_000);
  expect(latest().readyState).toBe(WebSocket.OPEN);

  setHidden(true);
  vi.advanceTimersByTime(15_000);
  expect(sockets.map(({ readyState }) => readyState === WebSocket.OPEN)).toEqual([false]);
  link.setOwnSize({ cols: 99, rows: 33 });
  setHidden(false);
  expect(latest().url).toBe("ws://localhost/terminal?cols=99&rows=33&ack=true");
});

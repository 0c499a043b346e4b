import { expect, test, vi } from "vitest";
import { fakeBrowser } from "../testing/network";
import { LastingSocket, type LinkState } from "./socket";

const HEARTBEAT = { type: "heartbeat" };

function started() {
  const browser = fakeBrowser();
  const states: LinkState[] = [];
  const socket = new LastingSocket({
    url: () => "ws://localhost/",
    onMessage() {},
    onLost() {},
    onState: (state) => states.push(state),
  });
  socket.start();
  /** Breaks the connection, and returns how long the next one takes to begin. */
  const retryDelay = () => {
    const brokenAt = Date.now();
    browser.latest().close();
    vi.advanceTimersToNextTimer();
    return Date.now() - brokenAt;
  };
  return { ...browser, socket, states, retryDelay };
}

test("retries slow down to five seconds, and are quick again after a connection that lasted", () => {
  const { latest, retryDelay } = started();
  for (const longest of [250, 500, 1000, 2000, 4000, 5000, 5000]) {
    latest().receive(HEARTBEAT);
    expect(retryDelay() / longest).toSatisfy((share: number) => share > 0.74 && share <= 1);
  }
  latest().receive(HEARTBEAT);
  vi.advanceTimersByTime(10_000);
  expect(retryDelay()).toBeLessThanOrEqual(250);
});

test("heartbeats hold a connection, and two missed ones end it", () => {
  const { latest, states } = started();
  for (let beat = 0; beat < 5; beat++) {
    latest().receive(HEARTBEAT);
    vi.advanceTimersByTime(20_000);
  }
  expect(states).toEqual(["connecting", "open"]);
  vi.advanceTimersByTime(25_000);
  expect(states.at(-1)).toBe("reconnecting");
});

test("a handshake that hangs is given up", () => {
  const { sockets } = started();
  vi.advanceTimersByTime(16_000);
  expect(sockets).toHaveLength(2);
});

test("coming back online connects without waiting", () => {
  const { sockets, latest } = started();
  latest().close();
  window.dispatchEvent(new Event("online"));
  expect(sockets).toHaveLength(2);
  vi.advanceTimersByTime(1_000);
  expect(sockets).toHaveLength(2);
});

test("waking from sleep replaces a connection that went quiet, and keeps one that did not", () => {
  const { sockets, latest, setHidden } = started();
  latest().receive(HEARTBEAT);
  setHidden(false);
  expect(sockets).toHaveLength(1);
  vi.setSystemTime(Date.now() + 3_600_000);
  setHidden(false);
  expect(sockets).toHaveLength(2);
});

test("a stopped socket stays stopped", () => {
  const { socket, sockets, latest } = started();
  latest().close();
  socket.stop();
  window.dispatchEvent(new Event("online"));
  vi.advanceTimersByTime(60_000);
  expect(sockets).toHaveLength(1);
});

import { readFileSync } from "node:fs";
import { expect, processes, type Server, type Terminal, test, until } from "../harness/index.ts";
import { difference, Picture } from "../oracle/picture.ts";

/** Far above the buffers that may fill, and far below what was printed. */
const FLAT_BYTES = 24e6;

/** The most memory that the server and its runners have held. */
function peakMemory(server: Server): number {
  const runners = processes().filter((row) => /^\d+ \S+ runner$/.test(row));
  expect(runners).not.toEqual([]);
  const peaks = [server.pid, ...runners.map((row) => Number.parseInt(row, 10))].map((pid) =>
    Number(/^VmHWM:\s+(\d+) kB/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]),
  );
  return peaks.reduce((sum, kilobytes) => sum + kilobytes * 1024, 0);
}

function pictureOf(viewer: Terminal): string[] {
  const picture = new Picture(120, 40);
  picture.write(viewer.bytes);
  return picture.describe();
}

test("a viewer who attaches late has the picture of one who was there", async ({ user }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const early = await user.terminal(id, { ack: true });
  const lines = String.raw`for n in {1..2100}; do printf '\e[3%dm%d 漢字 %0*d\e[m\n' $((n % 8)) $n $((n % 150)) 0; done`;
  early.type(`${lines}; printf '\\e[?1049;1002;1006h\\e[5;9r\\e[7;3H\\e[1mfull %s' screen; read\r`);
  await early.waitForText("full screen");

  const late = await user.terminal(id, { cols: 50, rows: 20 });
  await late.waitForText("full screen");
  expect(late.messages[0]).toEqual({ type: "size", cols: 120, rows: 40 });
  expect(pictureOf(late)).toContainEqual(expect.stringMatching(/^normal: 2040 rows/));
  await expect.poll(() => difference(pictureOf(early), pictureOf(late))).toBeUndefined();
});

test("the size follows whoever typed last, and each viewer is listed", async ({ user }) => {
  const { id } = await user.startInstance({ session_type: "bare" });
  const desk = await user.terminal(id, { cols: 100, rows: 30 });
  const phone = await user.terminal(id, { cols: 50, rows: 20 });
  await expect.poll(async () => (await desk.waitForMessage("viewers")).items).toHaveLength(2);

  desk.type("stty size\r");
  await phone.waitForText("30 100");
  phone.type("");
  await expect.poll(() => desk.waitForMessage("size")).toEqual({ type: "size", cols: 50, rows: 20 });

  await phone.close();
  await expect.poll(async () => (await desk.waitForMessage("viewers")).items).toHaveLength(1);
  desk.type("exit 3\r");
  expect(await desk.waitForMessage("exit")).toEqual({ type: "exit", code: 3 });
  expect(await desk.closed).toBe(1000);
});

test("a viewer that answers no ping is dropped, and one that only answers pings stays @long", async ({ user }) => {
  test.slow();
  const { id } = await user.startInstance({ session_type: "bare" });
  const [quiet, dead] = [await user.terminal(id), await user.terminal(id)];
  const viewers = async () => (await quiet.waitForMessage("viewers")).items.length;
  await expect.poll(viewers).toBe(2);
  dead.socket.pause();

  await expect.poll(viewers, { timeout: 180_000 }).toBe(1);
  quiet.type("echo still $((6 * 7))\r");
  await quiet.waitForText("still 42");
});

test("a gigabyte with stalled viewers leaves memory flat and another viewer live", async ({ startServer }) => {
  test.slow();
  const server = await startServer();
  const user = await server.createUser();
  const { id } = await user.startInstance({ session_type: "bare" });
  const stalled = [await user.terminal(id, { ack: true }), await user.terminal(id)];
  for (const viewer of stalled) await viewer.waitForMessage("viewers");
  for (const viewer of stalled) viewer.socket.pause();
  const quiet = await user.terminal((await user.startInstance({ session_type: "bare" })).id);
  const before = peakMemory(server);

  // This viewer keeps only the end of what it gets. Each part waits until it has seen the one before.
  const live = await user.terminal(id);
  let recent = "";
  live.socket.removeAllListeners("message").on("message", (data: Buffer, binary) => {
    if (binary) recent = (recent + data.subarray(-1000).toString()).slice(-1000);
  });
  const line = String.raw`$'\e[32m'$(printf %0100d)$'\e[m'`;
  live.type(`for part in {1..10}; do yes ${line} | head -c 100000000; echo; echo "part $part."; read; done\r`);
  for (let part = 1; part <= 10; part++) {
    await until(`part ${part}`, () => recent.includes(`part ${part}.`));
    if (part < 10) live.type("\r");
    for (const viewer of stalled) viewer.socket.pong();
  }
  expect(peakMemory(server) - before).toBeLessThan(FLAT_BYTES);

  for (const viewer of stalled) {
    viewer.socket.resume();
    await viewer.waitForText("part 10.");
    expect(viewer.bytes.length).toBeLessThan(FLAT_BYTES);
  }
  // Checked here because the flood has used most of the wait.
  await quiet.waitForMessage("heartbeat");
});

test("hostile output costs little memory, and the terminal goes on", async ({ startServer }) => {
  const server = await startServer();
  const user = await server.createUser();
  const { id } = await user.startInstance({ session_type: "bare" });
  const viewer = await user.terminal(id, { ack: true });
  const before = peakMemory(server);

  const flood = (start: string, repeated: string, bytes: number) =>
    `printf '${start}'; yes $'${repeated}' | tr -d '\\n' | head -c ${bytes}; printf '\\a\\e\\\\'`;
  const floods = [
    flood("\\e]0;", "title", 50e6),
    flood("e", "\u0301", 50e6),
    flood("", "x\\e[65535b\\e[65535L\\e[8;65535;65535t", 1e6),
  ];
  for (const [index, command] of floods.entries()) {
    viewer.type(`${command}; echo; echo alive $((${index} + 1))\r`);
    await viewer.waitForText(`alive ${index + 1}`);
  }
  expect(peakMemory(server) - before).toBeLessThan(FLAT_BYTES);
  expect(viewer.messages.filter(({ type }) => type === "size")).toEqual([{ type: "size", cols: 120, rows: 40 }]);
});

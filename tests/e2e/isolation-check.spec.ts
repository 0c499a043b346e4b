// `agentwire doctor --isolation`, and the same check from the admin's API.
import { existsSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { AS_ORDINARY_USER, BINARY, expect, ok, Program, type Schemas, test } from "../harness/index.ts";
import { machineWith, ownCgroups, without } from "./isolation/machine.ts";
import { KERNELS, ROWS, type Row, SCOPES } from "./isolation/rows.ts";

type Report = { boundary: Schemas["Boundary"]; crossings: Schemas["Crossing"][] };

const NO_LIMITS = ["Limits: Start more processes than allowed", "Limits: Take more memory than allowed"];
const SHARED_NETWORK = [
  "Another user: Connect to their port",
  "The host: Connect to a loopback port",
  "The host: Find a route to link-local addresses",
];
const ABSTRACT = "Another user: Connect to their abstract socket";
const NO_BUBBLEWRAP = [
  ...NO_LIMITS,
  ...SHARED_NETWORK,
  "Another user: Read their command lines",
  "The user's own runner: Change a gate file's mode",
  "Another instance of the same user: Open its terminal",
];
const OWN_SIGNALS = ["The user's own runner: Signal it", "Another instance of the same user: Signal it"];

/** What each row leaves open, and what more if Landlock is old. docs/security.md says the same. */
const OPEN: Record<Row, [string[], string[]]> = {
  root: [[], []],
  "an ordinary user": [NO_LIMITS, []],
  "an ordinary user without tun": [[...NO_LIMITS, ...SHARED_NETWORK], [ABSTRACT]],
  "uids and Landlock": [NO_BUBBLEWRAP, [ABSTRACT, ...OWN_SIGNALS]],
  "one account only": [
    [...NO_BUBBLEWRAP, "Another user: Change their file's mode", "The server: Connect to its database's socket"],
    [ABSTRACT, ...OWN_SIGNALS, "Another user: Signal their process", "The server: Signal it"],
  ],
};

const named = (crossings: Report["crossings"], wanted: (result: string) => boolean) =>
  crossings
    .filter(({ result }) => wanted(result))
    .map(({ target, attempt, result }) => `${target}: ${attempt} (${result})`);

function doctor({ prefix = [], runAs }: { prefix?: string[]; runAs?: string }, env: object, ...flags: string[]) {
  const identity = runAs === "user" ? AS_ORDINARY_USER : [];
  const options = ["--isolation", "--config", "/dev/null", "--data-dir", `${tmpdir()}/never-made`, ...flags];
  const variables = { PATH: process.env.PATH, TMPDIR: tmpdir(), HOME: "/nonexistent", ...env };
  return new Program([...prefix, ...identity, BINARY, "doctor", ...options], variables, "/").outcome();
}

for (const [row, [open, ifOld]] of Object.entries(OPEN)) {
  for (const { kernel, env, capped } of KERNELS) {
    test(`doctor finds open only what is known: ${row}, ${kernel}${capped ? " @long" : ""}`, async () => {
      const { code, stdout, stderr } = await doctor(ROWS[row as Row](), env, "--json");
      expect(code, stdout + stderr).toBe(0);
      const { boundary, crossings }: Report = JSON.parse(stdout);
      const expected = [...open, ...(boundary.landlock_abi < SCOPES ? ifOld : [])].map((name) => `${name} (open)`);
      expect(named(crossings, (result) => result !== "held").sort()).toEqual(expected.sort());
      expect(crossings).toHaveLength(26);
    });
  }
}

test("with no layer at all, every attempt but two gets through", async () => {
  const bare = { runAs: "user", prefix: machineWith(without("bwrap")) };
  const { stdout } = await doctor(bare, { AGENTWIRE_SANDBOX__MAX_LANDLOCK_ABI: "0" }, "--json");
  expect(named((JSON.parse(stdout) as Report).crossings, (result) => result !== "open")).toEqual([
    "The host: Use the kernel's keyrings (held)",
    "Limits: Leave a daemon behind (held)",
  ]);
});

test("doctor fails, and says which, when a wall that should hold does not", async () => {
  // A bubblewrap that quietly leaves the network shared.
  const leaky = `mount -t tmpfs -o mode=755 none /usr/local/sbin; cp /usr/bin/bwrap /usr/local/sbin/real
    printf '#!/bin/sh\\n[ "$1" = --unshare-all ] && shift && set -- --unshare-all --share-net "$@"\\nexec /usr/local/sbin/real "$@"' >/usr/local/sbin/bwrap
    chmod 755 /usr/local/sbin/bwrap`;
  const env = { PATH: `/usr/local/sbin:${process.env.PATH}`, AGENTWIRE_SANDBOX__OFFLINE: "true" };
  const { code, stdout } = await doctor({ prefix: machineWith(leaky) }, env);
  expect(stdout).toMatch(/Connect to a loopback port +broken/);
  expect(stdout).toMatch(/Read their home +held +No such file/);
  expect(stdout).toContain("SHOULD NOT HAVE");
  expect(code).toBe(1);
  expect(existsSync(`${tmpdir()}/never-made`)).toBe(false);
  expect(readdirSync(tmpdir()).filter((name) => name.startsWith("agentwire-"))).toEqual([]);
});

test("an admin runs the check beside live users, and sees their runners", async ({ server, user, other }) => {
  const [admin, shell] = [await server.admin(), await user.shell()];
  const reports = await Promise.all([1, 2].map(() => ok(admin.api.POST("/api/system/isolation"))));
  for (const { crossings } of reports) expect(crossings.map(({ result }) => result)).toEqual(Array(26).fill("held"));
  expect(ownCgroups(server)).toEqual([]);

  const runners: Schemas["RunnerStatus"][] = [];
  for (let cursor: string | null | undefined; cursor !== null; ) {
    const page = await ok(admin.api.GET("/api/system/runners", { params: { query: { cursor } } }));
    runners.push(...page.items);
    cursor = page.next_cursor;
  }
  const { version } = await ok(admin.api.GET("/api/system"));
  const uid = Number((await shell.run("id -u")).output);
  expect(runners.filter((runner) => [user.id, other.id].includes(runner.user.id))).toMatchObject([
    { state: "running", facts: { version, uid, instances: 1 } },
    { state: "stopped", facts: null },
  ]);
});

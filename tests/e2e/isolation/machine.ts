// Shapes the machine that a server finds itself on. All of it happens in the tests' own namespaces.
import { execFileSync, spawnSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { expect, Program, type Server, type Shell } from "../../harness/index.ts";

/** A `prefix` that runs these lines as root in a mount namespace, and then the server in it. */
export function machineWith(...lines: string[]): string[] {
  return ["unshare", "--mount", "bash", "-ec", `${lines.join("\n")}\nexec "$@"`, "machine"];
}

export const tunWithMode = (mode: string) =>
  `mount -t tmpfs -o mode=755 none /dev/net; mknod -m ${mode} /dev/net/tun c 10 200`;

/** Makes a program look uninstalled. */
export const without = (program: string) => `mount --bind /dev/null "$(command -v ${program})"`;

/** As with systemd-resolved. */
export const RESOLVER = "127.0.0.53";
export const loopbackResolver = `file=$(mktemp -p ${tmpdir()}); echo nameserver ${RESOLVER} >"$file"
  chmod 644 "$file"; mount --bind "$file" /etc/resolv.conf`;

/** Runs a script outside every sandbox. `as` is a command that changes the user. */
export async function onHost(script: string, as: string[] = []): Promise<{ output: string; code: number | null }> {
  const program = new Program([...as, "bash", "-c", `exec 2>&1\n${script}`], { PATH: process.env.PATH }, "/");
  const { stdout, code } = await program.outcome();
  return { output: stdout, code };
}

/** The output of a script that has to succeed. */
export async function outputOf(run: Promise<{ output: string; code: number | null }>): Promise<string> {
  const { output, code } = await run;
  expect(code, output).toBe(0);
  return output.trim();
}

/** Checks that a script fails in the shell for the given reason, and that the same script works on the host. */
export async function expectWalledOff(shell: Shell, script: string, reason: RegExp, as: string[] = []): Promise<void> {
  await outputOf(onHost(script, as));
  const { output, code } = await shell.run(script);
  expect(code, `${script}\n${output}`).not.toBe(0);
  expect(output, script).toMatch(reason);
}

/** A script that succeeds if the Unix socket takes a connection. A leading `\0` names an abstract one. */
export const connectTo = (path: string) =>
  `node -e 'net.connect("${path}", () => process.exit(0)).on("error", (e) => { console.log(e.code); process.exit(1) })'`;

/** A script that tells whatever listens on a socket to shut down, as a server would, and prints the answer. */
export function orderShutdown(socket: string): string {
  const hello = JSON.stringify({ version: 1, credential: "a guess", call: { call: "shutdown" } });
  return `cd "$(dirname ${socket})" && node -e '
    const hello = Buffer.from(process.argv[2]), socket = net.connect(process.argv[1]);
    socket.end(Buffer.concat([Buffer.from([1, 0, 0, 0, hello.length]), hello]));
    socket.on("connect", () => socket.on("error", () => console.log("hung up"))).pipe(process.stdout)' "$(basename ${socket})" '${hello}'`;
}

export const fetchUrl = (url: string) => `curl --silent --show-error --max-time 20 ${url}`;

/** A service on the host's loopback that answers with its name. */
export async function localService(name: string, address = "127.0.0.1") {
  const server = createServer((_, response) => response.end(name)).listen(0, address);
  await once(server, "listening");
  return { port: (server.address() as AddressInfo).port, close: () => server.close() };
}

export const OUTSIDE = { name: "outside.example", address: "192.0.2.2", greeting: "hello from outside" };
/** Another address of that host. It is link-local, and no cloud's. */
export const LINK_LOCAL = "169.254.77.2";

/** Another host, in a network namespace at the end of a veth pair, and a resolver on loopback that knows its name. */
export async function outsideWorld() {
  const serve = `http.createServer((_, r) => r.end("${OUTSIDE.greeting}")).listen(80, "0.0.0.0", () => console.log("up"))`;
  const host = new Program(["unshare", "--net", process.execPath, "-e", serve], { PATH: process.env.PATH }, "/");
  await host.printed(/(up)/);
  const link = `outside${host.pid}`;
  const wiring = `ip link add ${link} type veth peer name eth0 netns ${host.pid}
    ip address add 192.0.2.1/24 dev ${link}; ip link set ${link} up
    nsenter --net --target ${host.pid} sh -ec 'ip address add ${OUTSIDE.address}/24 dev eth0; ip link set eth0 up'
    nsenter --net --target ${host.pid} ip address add ${LINK_LOCAL}/32 dev eth0; ip route add ${LINK_LOCAL} dev ${link}`;
  execFileSync("sh", ["-ec", wiring]);

  const resolver = createSocket("udp4", (query, from) => resolver.send(dnsAnswer(query), from.port, from.address));
  await once(resolver.bind(53, RESOLVER), "listening");
  return {
    async close() {
      resolver.close();
      execFileSync("ip", ["link", "delete", link]);
      await host.kill("SIGKILL");
    },
  };
}

function dnsAnswer(query: Buffer): Buffer {
  const question = query.subarray(12, query.indexOf(0, 12) + 5);
  const labels = OUTSIDE.name.split(".").flatMap((label) => [label.length, ...Buffer.from(label)]);
  const known = question.equals(Buffer.from([...labels, 0, 0, 1, 0, 1]));
  const header = [...query.subarray(0, 2), 0x81, 0x80, 0, 1, 0, known ? 1 : 0, 0, 0, 0, 0];
  // The question's name, type A, class IN, no caching, four bytes.
  const record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...OUTSIDE.address.split(".").map(Number)];
  return Buffer.from([...header, ...question, ...(known ? record : [])]);
}

/** A user's keeper and every process below it. */
export function sandboxProcesses(userId: string): { pid: number; args: string }[] {
  const table = execFileSync("ps", ["-eww", "-o", "state=,pid=,ppid=,args="], { encoding: "utf8" });
  const rows = [...table.matchAll(/^[^Z] +(\d+) +(\d+) (.*)$/gm)].map(([, pid, parent, args = ""]) => {
    return { pid: Number(pid), parent: Number(parent), args };
  });
  const family = (pid?: number): typeof rows =>
    rows
      .filter((row) => row.pid === pid)
      .concat(rows.filter((row) => row.parent === pid).flatMap((row) => family(row.pid)));
  return family(rows.find(({ args }) => args.includes(`homes/${userId}`))?.parent);
}

export function pidOf(userId: string, command: RegExp): number {
  const found = sandboxProcesses(userId).find(({ args }) => command.test(args));
  if (!found) throw new Error(`The sandbox has no ${command}`);
  return found.pid;
}

/** The cgroups that this server has made, and that still exist. */
export function ownCgroups({ dataDir }: Server): string[] {
  const { dev, ino } = statSync(`${dataDir}/homes`);
  const name = `agentwire-${dev.toString(16)}-${ino.toString(16)}-*`;
  const { stdout } = spawnSync("find", ["/sys/fs/cgroup", "-type", "d", "-name", name], { encoding: "utf8" });
  return stdout.split("\n").filter(Boolean);
}

export const KEEPER = /^\S+ keeper$/;
export const RUNNER = /^\S+ runner$/;

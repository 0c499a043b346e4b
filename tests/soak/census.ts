// What a server has running, read from /proc.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

export interface Process {
  pid: number;
  parent: number;
  uid: number;
  /** Such as `agentwire runner`, `bwrap`, `hook`, `postgres` or `postgres: client`. */
  kind: string;
}

const read = (pid: string, file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");

/** Nothing if the process ends meanwhile. */
function unlessGone<T>(look: () => T): T[] {
  try {
    return [look()];
  } catch (error) {
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return [];
    throw error;
  }
}

function kindOf(name: string, [title = "", command]: string[]): string {
  if (title.startsWith("postgres: ")) return title.includes("[local]") ? "postgres: client" : "postgres: helper";
  return title.endsWith("agentwire") ? `agentwire ${command}` : name;
}

/** Every process of the tests' own pid namespace. */
export function census(): Process[] {
  const look = (pid: string): Process => {
    const status = read(pid, "status");
    const field = (name: string) => new RegExp(`^${name}:\\s+(\\S+)`, "m").exec(status)?.[1] ?? "";
    const kind = field("State") === "Z" ? "zombie" : kindOf(field("Name"), read(pid, "cmdline").split("\0"));
    return { pid: Number(pid), parent: Number(field("PPid")), uid: Number(field("Uid")), kind };
  };
  return readdirSync("/proc").flatMap((entry) => (/^\d+$/.test(entry) ? unlessGone(() => look(entry)) : []));
}

export function descriptorsOf({ pid }: Process): string[] {
  const target = (descriptor: string) => unlessGone(() => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
  return unlessGone(() => readdirSync(`/proc/${pid}/fd`).flatMap(target)).flat();
}

/** Gives how many were still there. */
export function kill(processes: Process[]): number {
  return processes.flatMap(({ pid }) => unlessGone(() => process.kill(pid, "SIGKILL"))).length;
}

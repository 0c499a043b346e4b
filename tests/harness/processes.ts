import { execFileSync } from "node:child_process";

/** The live processes of the tests' own pid namespace, each as "PID COMMAND LINE". */
export function processes(): string[] {
  const table = execFileSync("ps", ["-eww", "-o", "state=,pid=,args="], { encoding: "utf8" });
  const rows = [...table.matchAll(/^[^Z] +(\d+ .*)$/gm)].map((row) => row[1] ?? "");
  return rows.filter((row) => !/^\d+ ps /.test(row));
}

export const processesWith = (text: string): string[] => processes().filter((row) => row.includes(text));

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, REPOSITORY, test } from "../harness/index.ts";

const UNITS: Record<string, number> = { KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };

/** The numbers in a Rust constant, by a path such as `server::http::MAX_BODY_BYTES`. */
function numbersIn(constant: string): number[] {
  const [crate = "", ...modules] = constant.split("::");
  const name = modules.pop();
  const stem = join(REPOSITORY, "crates", crate, "src", ...modules);
  const source = readFileSync(existsSync(`${stem}.rs`) ? `${stem}.rs` : `${stem}/mod.rs`, "utf8");
  const value = new RegExp(`const ${name}: [^=]+=([^;]+);`).exec(source)?.[1] ?? "";
  const numbers = value.replaceAll("_", "").matchAll(/\b(\d+)(?: << (\d+))?/g);
  return Array.from(numbers, ([, digits, shift = 0]) => Number(digits) * 2 ** Number(shift));
}

test("each row of the table of limits has its constant's value", () => {
  const page = readFileSync(join(REPOSITORY, "docs/fixed-limits.md"), "utf8");
  const rows = [...page.matchAll(/^\| [^|]+ \| ([^|]+) \| [^|]+ \| `(.+)` \|$/gm)];
  expect(rows.length).toBe(page.match(/\w::\w.*/g)?.length);
  for (const [, limit = "", constant = ""] of rows) {
    const numbers = limit.replaceAll(/(?<=\d),(?=\d)/g, "").matchAll(/(\d+)(?: (.iB))?/g);
    const stated = Array.from(numbers, ([, digits, unit = ""]) => Number(digits) * (UNITS[unit] ?? 1));
    expect.soft(stated, constant).toEqual(numbersIn(constant));
  }
});

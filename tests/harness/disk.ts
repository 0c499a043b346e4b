import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, statfsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { until } from "./until.ts";

/** Room for the debug binary and Postgres's write-ahead log. Only what is written takes memory. */
const SIZE = "size=2g";

/** A tmpfs in the tests' own mount namespace, so that the machine's disk is never the one that fills. */
export class SmallDisk {
  readonly path = mkdtempSync(join(tmpdir(), "disk-"));
  /** For the server option of this name. */
  readonly dataDir = join("..", basename(this.path), "data");

  constructor() {
    execFileSync("mount", ["-t", "tmpfs", "-o", `${SIZE},mode=755`, "none", this.path]);
  }

  /** Shrinks it to what it holds. The kernel refuses if someone has written since the measuring. */
  async fill(): Promise<void> {
    await until("a full disk", () => {
      const { blocks, bfree, bsize } = statfsSync(this.path);
      return this.#resize(`size=${(blocks - bfree) * bsize}`);
    });
  }

  free(): void {
    if (!this.#resize(SIZE)) throw new Error("The disk did not grow.");
  }

  /** Its memory is given back once the last process has left it. */
  remove(): void {
    execFileSync("umount", ["--lazy", this.path]);
  }

  #resize(size: string): boolean {
    return spawnSync("mount", ["--options-mode=ignore", "-o", `remount,${size}`, this.path]).status === 0;
  }
}

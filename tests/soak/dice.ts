import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** Choices that follow from a seed. */
export class Dice {
  #rolls = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.#rolls++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)] as T;
  }

  shuffle<T>(items: readonly T[]): T[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }

  /** Shapes the load and the moment of a fault. No check depends on it. */
  pause(mostMs: number): Promise<void> {
    return sleep(this.below(mostMs));
  }
}

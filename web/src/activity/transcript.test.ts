import { expect, test } from "vitest";
import type { Transcript } from "../api/types";
import { MOST_FOLLOWED, withChanges, withOlder } from "./transcript";

function page(positions: number[], text: string, next_cursor: string | null = null): Transcript {
  const entry = { at: null, kind: "user", text, tool: null, truncated: false } as const;
  const items = positions.map((position) => ({ ...entry, position, id: `${position}` }));
  return { items, next_cursor, changes_cursor: text.length, more_changes: false };
}

test("changes replace and follow what is held, and one to an entry that is not loaded is left out", () => {
  const held = withChanges(withChanges(page([5, 6], "old", "5"), page([2, 8], "newer")), page([6, 7], "newest"));
  expect(held.items.map(({ position, text }) => `${position} ${text}`)).toEqual([
    "5 old",
    "6 newest",
    "7 newest",
    "8 newer",
  ]);
  expect(held).toMatchObject({ next_cursor: "5", changes_cursor: "newest".length });
});

test("a long conversation sheds its oldest entries, which can be loaded again", () => {
  const positions = Array.from({ length: MOST_FOLLOWED + 2 }, (_, position) => position);
  const held = withChanges(page([], ""), page(positions, "text"));
  expect([held.items.length, held.next_cursor]).toEqual([MOST_FOLLOWED, "2"]);
  expect(withOlder(held, page([0, 1], "text")).items.map(({ position }) => position)).toEqual(positions);
});

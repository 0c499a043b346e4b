import type { PlacedEntry, Transcript } from "../api/types";

/** What the page holds of a conversation: every entry from some position to the end. */
export type Held = Pick<Transcript, "items" | "next_cursor" | "changes_cursor">;

/** A page that is left open drops older entries beyond this, which can be loaded again. */
export const MOST_FOLLOWED = 1000;

export function withChanges(held: Held, { items, changes_cursor }: Transcript): Held {
  const first = Number(held.next_cursor ?? 0);
  const byPosition = new Map<number, PlacedEntry>();
  for (const entry of [...held.items, ...items]) if (entry.position >= first) byPosition.set(entry.position, entry);
  const all = [...byPosition.values()].sort((a, b) => a.position - b.position);
  const kept = all.slice(-Math.max(MOST_FOLLOWED, held.items.length));
  const next_cursor = kept.length < all.length ? String(kept[0]?.position) : held.next_cursor;
  return { items: kept, next_cursor, changes_cursor };
}

export const withOlder = (held: Held, { items, next_cursor }: Transcript): Held => ({
  ...held,
  items: [...items, ...held.items],
  next_cursor,
});

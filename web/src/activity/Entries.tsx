import { memo, useEffect, useState } from "react";
import type { PlacedEntry } from "../api/types";
import { Entry } from "./Entry";

/** Entries are drawn in blocks, so that a change costs one block and not the whole conversation. */
const BLOCK_ENTRIES = 25;

interface EntriesProps {
  items: PlacedEntry[];
  agent: string;
}

export const Entries = memo(({ items, agent }: EntriesProps) => {
  const blocks = new Map<number, PlacedEntry[]>();
  for (const entry of items) {
    const key = Math.floor(entry.position / BLOCK_ENTRIES);
    blocks.set(key, [...(blocks.get(key) ?? []), entry]);
  }
  return (
    <div className="entries">
      {[...blocks].map(([key, items]) => (
        <Block key={key} items={items} agent={agent} />
      ))}
    </div>
  );
});

const isSame = (a: EntriesProps, b: EntriesProps) =>
  a.agent === b.agent && a.items.length === b.items.length && a.items.every((entry, at) => entry === b.items[at]);

/** Once the browser has seen its height, it may skip the block while it is out of view. */
const Block = memo(({ items, agent }: EntriesProps) => {
  const [measured, setMeasured] = useState<PlacedEntry[]>();
  useEffect(() => {
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => setMeasured(items));
    });
    return () => cancelAnimationFrame(frame);
  }, [items]);
  return (
    <ul data-measured={measured === items || undefined}>
      {items.map((entry) => (
        <Entry key={entry.position} entry={entry} agent={agent} />
      ))}
    </ul>
  );
}, isSame);

import { memo, useState } from "react";
import type { PermissionRequest } from "../api/types";
import { ApprovalCard } from "../approvals/ApprovalCard";
import { TooLate } from "../approvals/ApprovalQueue";
import { DecisionForm } from "../approvals/DecisionForm";
import { DialogAlert } from "../instances/DialogAlert";
import { Button } from "../ui/Button";
import { GROUPS, type Group, type Item } from "./order";
import { Asker, InstanceRow, RequestRow } from "./rows";

/** More cards than this in a group would bury the rest. The others are rows until their turn comes. */
const MOST_CARDS = 5;
/** What has stopped is history, and the search finds all of it. */
const STOPPED_AT_FIRST = 10;

export const Groups = memo(({ items }: { items: Item[] }) => {
  const [tooLate, setTooLate] = useState<PermissionRequest>();
  return (
    <>
      {tooLate && <TooLate request={tooLate} onDismiss={() => setTooLate(undefined)} />}
      {(Object.keys(GROUPS) as Group[]).map((group) => (
        <GroupSection
          key={group}
          group={group}
          items={items.filter((item) => item.group === group)}
          onTooLate={setTooLate}
        />
      ))}
    </>
  );
});

interface GroupSectionProps {
  group: Group;
  items: Item[];
  onTooLate(request: PermissionRequest): void;
}

function GroupSection({ group, items, onTooLate }: GroupSectionProps) {
  const [unfolded, unfold] = useState(group !== "stopped");
  if (items.length === 0) return null;
  const shown = unfolded ? items : items.slice(0, STOPPED_AT_FIRST);
  const cards = new Set(
    shown.filter((it) => (it.request ? it.request.may_decide : it.instance.dialog !== null)).slice(0, MOST_CARDS),
  );
  // Cards and rows keep their order of waiting, and rows that follow each other share a panel.
  const runs: Item[][] = [];
  for (const item of shown) {
    const run = runs.at(-1);
    if (run && !cards.has(item) && !cards.has(run[0] as Item)) run.push(item);
    else runs.push([item]);
  }

  const card = ({ id, request, instance }: Item) =>
    request ? (
      <ApprovalCard key={id} request={request} lead={instance && <Asker instance={instance} place={false} />}>
        <DecisionForm request={request} onTooLate={onTooLate} />
      </ApprovalCard>
    ) : (
      <DialogAlert key={id} instance={instance}>
        <Asker instance={instance} />
      </DialogAlert>
    );
  const row = ({ id, request, instance }: Item) =>
    request ? (
      <RequestRow key={id} request={request} instance={instance} />
    ) : (
      <InstanceRow key={id} instance={instance} />
    );

  return (
    <section className="queue" aria-label={GROUPS[group]}>
      <h2 className="group-title">
        {GROUPS[group]} <span>{items.length}</span>
      </h2>
      {runs.map((run, place) =>
        cards.has(run[0] as Item) ? (
          card(run[0] as Item)
        ) : (
          // biome-ignore lint/suspicious/noArrayIndexKey: keyed by a row, the panel would be rebuilt when that row left.
          <ul key={place} className="panel rows">
            {run.map(row)}
          </ul>
        ),
      )}
      {shown.length < items.length && (
        <Button tone="quiet" onClick={() => unfold(true)}>
          Show all {items.length}
        </Button>
      )}
    </section>
  );
}

import "./workbench.css";
import "./terminals.css";
import { useRef } from "react";
import { Link, useSearchParams } from "wouter";
import type { Instance } from "../api/types";
import { useInstances } from "../live/store";
import { useTitle } from "../live/useTitle";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { Button, IconButton } from "../ui/Button";
import { Blank, Loading } from "../ui/States";
import { ConditionBadge } from "./badges";
import { hasTerminal, isLive } from "./condition";
import { LazyTerminal } from "./LazyTerminal";
import { focusTerminalIn, leaveTerminalIn, RequestsOverlay } from "./RequestsOverlay";

/** More would be too small to read, and a browser has only about 16 WebGL contexts. */
const MOST_TERMINALS = 6;

/** The address lists the instances, so that a layout can be bookmarked. */
export default function TerminalsPage() {
  useTitle("Side by side");
  const [params, setParams] = useSearchParams();
  const instances = useInstances()?.filter(hasTerminal);
  const shown = [...new Set(params.getAll("id"))]
    .flatMap((id) => instances?.find((instance) => instance.id === id) ?? [])
    .slice(0, MOST_TERMINALS);
  const others = instances?.filter((instance) => isLive(instance) && !shown.includes(instance)) ?? [];
  const show = (ids: string[]) =>
    setParams(
      ids.map((id) => ["id", id]),
      { replace: true },
    );
  const ids = shown.map(({ id }) => id);
  const isFull = shown.length === MOST_TERMINALS;

  return (
    <main className="workbench">
      <header className="terminals-head">
        <h1>Side by side</h1>
        <select
          className="input"
          aria-label="Add a terminal"
          value=""
          disabled={isFull || others.length === 0}
          onChange={({ target }) => show([...ids, target.value])}
        >
          <option value="">{isFull ? `${MOST_TERMINALS} at most` : "Add a terminal…"}</option>
          {others.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </header>
      {!instances ? (
        <Loading />
      ) : shown.length === 0 ? (
        <Empty running={others.slice(0, MOST_TERMINALS).map(({ id }) => id)} show={show} />
      ) : (
        <div className="terminals" data-count={shown.length}>
          {shown.map((instance, place) => (
            <Tile
              key={instance.id}
              instance={instance}
              place={place + 1}
              onClose={() => show(ids.filter((id) => id !== instance.id))}
            />
          ))}
        </div>
      )}
    </main>
  );
}

function Empty({ running, show }: { running: string[]; show(ids: string[]): void }) {
  const action =
    running.length > 0 ? (
      <Button tone="primary" onClick={() => show(running)}>
        Show what is running
      </Button>
    ) : (
      <Link href="/instances/new" className="button button-primary">
        New instance
      </Link>
    );
  return (
    <Blank title="No terminals yet" action={action}>
      Watch and type in up to {MOST_TERMINALS} instances at once. Each shows its own requests.
    </Blank>
  );
}

function Tile({ instance, place, onClose }: { instance: Instance; place: number; onClose(): void }) {
  const stage = useRef<HTMLDivElement>(null);
  useShortcuts({ [place]: () => focusTerminalIn(stage.current) });
  return (
    <section className="tile" aria-label={instance.name}>
      <header>
        <span className="tag">{place}</span>
        <Link href={`/instances/${instance.id}`} className="clipped">
          {instance.name}
        </Link>
        <ConditionBadge instance={instance} />
        <IconButton icon="close" label={`Close ${instance.name}`} onClick={onClose} />
      </header>
      <div className="stage" ref={stage}>
        <RequestsOverlay instanceId={instance.id} stage={stage} />
        <LazyTerminal instance={instance} onLeave={() => leaveTerminalIn(stage.current)} />
      </div>
    </section>
  );
}

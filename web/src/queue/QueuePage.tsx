import "./queue.css";
import { memo, useDeferredValue, useMemo } from "react";
import { Link } from "wouter";
import { useEventLink, useProjects } from "../live/store";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Page } from "../ui/Page";
import { Blank, Loading } from "../ui/States";
import { Checklist, useChecklist } from "./Checklist";
import { Filters, useFilters } from "./Filters";
import { matching } from "./filter";
import { Groups } from "./Groups";
import { type Item, needsAnswer } from "./order";
import { ProjectNames } from "./rows";
import { useQueue } from "./useQueue";
import { useSteady } from "./useSteady";

const NEW_INSTANCE = (
  <Link href="/instances/new" className="button button-primary">
    <Icon name="plus" />
    <span className="wide-only">New instance</span>
  </Link>
);

const ACTIONS = (
  <div className="page-actions">
    <Link href="/terminals" className="button button-plain desk-only">
      <Icon name="columns" />
      Side by side
    </Link>
    {NEW_INSTANCE}
  </div>
);

function verdict(items: Item[]): string {
  const waiting = items.filter(needsAnswer).length;
  if (waiting > 0) return `${waiting} ${waiting === 1 ? "thing is" : "things are"} waiting for you.`;
  return "Nothing is waiting for your answer.";
}

export default function QueuePage() {
  // Deferred, so that a burst of events is drawn once and never holds up a scroll or a key.
  const items = useSteady(useDeferredValue(useQueue()));
  const checklist = useChecklist();
  return (
    <Page title="Queue" lead={items ? verdict(items) : "Connecting…"} action={ACTIONS}>
      {!items ? <AwaitingStream /> : items.length > 0 && <Queue all={items} />}
      {/* It comes last, so that its late arrival moves nothing. */}
      {items && checklist.steps && <Checklist steps={checklist.steps} onDismiss={checklist.dismiss} />}
      {items?.length === 0 && !checklist.steps && !checklist.loading && (
        <div className="panel">
          <Blank title="Nothing is running yet">
            Start an agent or a shell. It keeps going when you close this page, and its requests wait for you here.
          </Blank>
        </div>
      )}
    </Page>
  );
}

function AwaitingStream() {
  if (useEventLink() !== "reconnecting") return <Loading />;
  return (
    <Blank title="No live connection">
      Your queue will show as soon as it is back. If this lasts, check that any proxy in front of the server passes
      WebSockets.
    </Blank>
  );
}

function step(by: 1 | -1) {
  const stops = [...document.querySelectorAll<HTMLElement>(".queue :is(.card, .queue-row, .dialog-alert a)")];
  const at = stops.findIndex((stop) => stop.contains(document.activeElement));
  stops[Math.max(0, at + by)]?.focus();
}

const Queue = memo(({ all }: { all: Item[] }) => {
  const filters = useFilters();
  const projects = useProjects();
  const { project, agent, group } = filters;
  const search = useDeferredValue(filters.search);
  const found = useMemo(
    () => matching(all, { search, project, agent }, projects ?? []),
    [all, search, project, agent, projects],
  );
  const shown = useMemo(() => (group ? found.filter((item) => item.group === group) : found), [found, group]);
  const projectNames = useMemo(() => new Map(projects?.map(({ id, name }) => [id, name])), [projects]);
  useShortcuts({ j: () => step(1), k: () => step(-1) });
  return (
    <>
      <Filters filters={filters} all={all} found={found} projects={projects ?? []} />
      <ProjectNames value={projectNames}>
        <Groups items={shown} />
      </ProjectNames>
      {shown.length === 0 && (
        <div className="panel">
          <Blank title="Nothing matches" action={<Button onClick={filters.clear}>Clear the filters</Button>}>
            The search looks at names, projects, branches, agents, commands and last messages.
          </Blank>
        </div>
      )}
    </>
  );
});

import "./panels.css";
import { type ComponentType, type KeyboardEvent, lazy, type ReactNode, Suspense, useState } from "react";
import { useSearchParams } from "wouter";
import type { Instance } from "../api/types";
import { isPhone } from "../lib/device";
import { may } from "../sharing/rights";
import { Crash } from "../shell/Crash";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { Loading } from "../ui/States";
import { hasTerminal } from "./condition";
import { DialogAlert } from "./DialogAlert";

interface Panel {
  id: string;
  label: string;
  shown(instance: Instance): boolean;
  /** A word or two after the label. */
  note?(instance: Instance): ReactNode;
  Component: ComponentType<{ instance: Instance }>;
}

const PANELS: Panel[] = [
  {
    id: "conversation",
    label: "Conversation",
    shown: ({ capabilities }) => capabilities.transcript_access,
    Component: lazy(() => import("../activity/ConversationPanel")),
  },
  {
    id: "changes",
    label: "Changes",
    shown: ({ project_id }) => project_id !== null,
    Component: lazy(() => import("../review/ReviewPanel")),
  },
  {
    id: "todos",
    label: "Todos",
    shown: ({ capabilities }) => capabilities.todo_tracking,
    note: ({ todos }) => todos && `${todos.completed}/${todos.total}`,
    Component: lazy(() => import("../activity/TodosPanel")),
  },
  {
    id: "usage",
    label: "Usage",
    shown: ({ capabilities }) => capabilities.usage_tracking,
    Component: lazy(() => import("../activity/UsagePanel")),
  },
];

const TERMINAL: Pick<Panel, "id" | "label" | "note"> = {
  id: "terminal",
  label: "Terminal",
  note: ({ dialog }) => dialog !== null && <strong className="tab-asking">asks</strong>,
};

/** A phone reads the conversation better than a wide screen of text. A login has only a terminal. */
const startsInTerminal = (instance: Instance) =>
  hasTerminal(instance) && (instance.login || !instance.capabilities.transcript_access || !isPhone());

/** The panel that the address names, or nothing for the terminal. */
export function usePanel(instance: Instance) {
  const [params, setParams] = useSearchParams();
  const panels = PANELS.filter(({ shown }) => may(instance, "view") && shown(instance));
  const [first] = useState(() => (startsInTerminal(instance) ? TERMINAL : panels[0])?.id);
  const show = (id: string) => setParams(id === first ? {} : { tab: id }, { replace: true });
  const tabs = hasTerminal(instance) ? [TERMINAL, ...panels] : panels;
  const wanted = tabs.find(({ id }) => id === params.get("tab"))?.id ?? first;
  useShortcuts(Object.fromEntries(tabs.map(({ id }, place) => [place + 1, () => show(id)])));
  return { instance, tabs, open: panels.find(({ id }) => id === wanted), show };
}

type PanelState = ReturnType<typeof usePanel>;

export function Tabs({ instance, tabs, open, show, onTerminal }: PanelState & { onTerminal(): void }) {
  if (tabs.length < 2) return null;
  const current = tabs.findIndex(({ id }) => id === (open ?? TERMINAL).id);
  const move = (event: KeyboardEvent) => {
    const to = { ArrowLeft: current - 1, ArrowRight: (current + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const tab = [...event.currentTarget.querySelectorAll("button")].at(to);
    tab?.focus();
    tab?.click();
  };
  return (
    <div className="panel-tabs" role="tablist" aria-label="Views" onKeyDown={move}>
      {tabs.map(({ id, label, note }, index) => (
        <button
          key={id}
          type="button"
          role="tab"
          aria-selected={index === current}
          tabIndex={index === current ? 0 : -1}
          // Whoever clicks their way to the terminal means to type there. The arrow keys stay among the tabs.
          onClick={({ detail }) => (id === TERMINAL.id && detail > 0 ? onTerminal() : show(id))}
        >
          {label} {note?.(instance) && <span className="hint">{note(instance)}</span>}
        </button>
      ))}
    </div>
  );
}

/** It covers the terminal, which keeps its size and its connection. */
export function OpenPanel({ instance, open }: PanelState) {
  if (!open) return null;
  return (
    <div className="panel stage-panel" role="tabpanel" aria-label={open.label}>
      <DialogAlert instance={instance} />
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div key={open.id} className="stage-panel-body" tabIndex={0}>
        <Crash>
          <Suspense fallback={<Loading />}>
            <open.Component instance={instance} />
          </Suspense>
        </Crash>
      </div>
    </div>
  );
}

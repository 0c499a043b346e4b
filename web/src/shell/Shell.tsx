import "./shell.css";
import { type ReactNode, Suspense, useEffect } from "react";
import { Link, Redirect, useLocation } from "wouter";
import { signInPath } from "../account/destination";
import { useMe } from "../account/session";
import type { User } from "../api/types";
import { followEvents, useEventLink } from "../live/store";
import { useDevice } from "../notifications/useDevice";
import { useWaiting } from "../queue/useQueue";
import { Shortcuts } from "../shortcuts/Shortcuts";
import { Logo } from "../ui/Logo";
import { Loaded, Loading } from "../ui/States";
import { Sayings } from "../voice/Sayings";
import { Crash } from "./Crash";

/** The frame of every page that needs a login. */
export function Shell({ children }: { children: ReactNode }) {
  const me = useMe();
  const [path] = useLocation();
  useEffect(startNewPagesAtTop, []);
  return (
    <Loaded query={me}>
      {(user) =>
        user === null ? (
          <Redirect to={signInPath(path)} replace />
        ) : (
          <div className="shell">
            <button type="button" className="button button-primary skip" onClick={skipToPage}>
              Skip to the page
            </button>
            <TopBar user={user} path={path} />
            <Crash key={path.split("/")[1]}>
              <Suspense fallback={<Loading />}>{children}</Suspense>
            </Crash>
            <EventStream />
            <Sayings />
          </div>
        )
      }
    </Loaded>
  );
}

/** The router announces each link that is followed. On Back the browser restores the place itself. */
function startNewPagesAtTop() {
  const listening = new AbortController();
  let shown = location.pathname;
  for (const move of ["pushState", "replaceState", "popstate"]) {
    const follow = () => {
      if (move === "pushState" && shown !== location.pathname) scrollTo(0, 0);
      shown = location.pathname;
    };
    addEventListener(move, follow, listening);
  }
  return () => listening.abort();
}

function skipToPage() {
  const main = document.querySelector("main");
  main?.setAttribute("tabindex", "-1");
  main?.focus();
}

/** On a phone the pages scroll sideways. */
const bringIntoView = (tab: HTMLElement | null) => {
  tab?.parentElement?.scrollTo(tab.offsetLeft - innerWidth / 2, 0);
};

function TopBar({ user, path }: { user: User; path: string }) {
  useDevice(user.id);
  const waiting = useWaiting();
  useEffect(() => {
    // Until the count is known, the badge keeps what a notification left on it.
    if (waiting === undefined) return;
    navigator.setAppBadge?.(waiting).catch(() => {
      // Only an installed app has a badge.
    });
  }, [waiting]);
  const tab = (href: string, label: ReactNode, current = path.startsWith(href)) => (
    <Link
      href={href}
      className="tab"
      aria-current={current ? "page" : undefined}
      ref={current ? bringIntoView : undefined}
    >
      {label}
    </Link>
  );
  const queue = (
    <>
      Queue
      {waiting ? <span className="count">{waiting}</span> : null}
    </>
  );
  return (
    <header className="top-bar">
      <Link href="/" aria-label="AgentWire">
        <Logo />
      </Link>
      <nav aria-label="Main">
        {tab("/", queue, /^\/($|instances|approvals|terminals)/.test(path))}
        {tab("/projects", "Projects")}
        {tab("/usage", "Usage")}
        {tab("/rules", "Rules")}
        {tab("/audit", "Audit")}
        {user.admin && tab("/admin", "Admin")}
        {tab("/settings", "Settings")}
      </nav>
      <span className="top-bar-user hint clipped">{user.email}</span>
      <Shortcuts />
      <span className="visually-hidden" aria-live="polite">
        {waiting ? `${waiting} waiting for you` : null}
      </span>
    </header>
  );
}

/** Keeps the live data coming, and says so when it is not. */
function EventStream() {
  useEffect(followEvents, []);
  return (
    useEventLink() === "reconnecting" && (
      <div className="toast" role="status">
        <span className="wire-pulse" />
        Offline. What you see may be out of date.
      </div>
    )
  );
}

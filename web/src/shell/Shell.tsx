import "./shell.css";
import { type ReactNode, Suspense, useEffect } from "react";
import { Link, Redirect, useLocation } from "wouter";
import { signInPath } from "../account/destination";
import { useMe } from "../account/session";
import type { User } from "../api/types";
import { plural } from "../lib/format";
import { followEvents, useEventLink, usePending } from "../live/store";
import { Logo } from "../ui/Logo";
import { Loaded, Loading } from "../ui/States";
import { Crash } from "./Crash";

/** The frame of every page that needs a login. */
export function Shell({ children }: { children: ReactNode }) {
  const me = useMe();
  const [path] = useLocation();
  return (
    <Loaded query={me}>
      {(user) =>
        user === null ? (
          <Redirect to={signInPath(path)} replace />
        ) : (
          <div className="shell">
            <TopBar user={user} path={path} />
            <Crash key={path.split("/")[1]}>
              <Suspense fallback={<Loading />}>{children}</Suspense>
            </Crash>
            <EventStream />
          </div>
        )
      }
    </Loaded>
  );
}

/** On a phone the pages scroll sideways. */
const bringIntoView = (tab: HTMLElement | null) => {
  tab?.parentElement?.scrollTo(tab.offsetLeft - innerWidth / 2, 0);
};

function TopBar({ user, path }: { user: User; path: string }) {
  const waiting = usePending().length;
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
  const instances = (
    <>
      Instances
      {waiting > 0 && <span className="count">{waiting}</span>}
    </>
  );
  return (
    <header className="top-bar">
      <Link href="/" aria-label="AgentWire">
        <Logo />
      </Link>
      <nav aria-label="Main">
        {tab("/", instances, path === "/" || path.startsWith("/instances/"))}
        {tab("/projects", "Projects")}
        {tab("/usage", "Usage")}
        {tab("/rules", "Rules")}
        {tab("/audit", "Audit")}
        {user.admin && tab("/admin", "Admin")}
        {tab("/settings", "Settings")}
      </nav>
      <span className="top-bar-user hint">{user.email}</span>
      <span className="visually-hidden" aria-live="polite">
        {waiting > 0 && `${plural(waiting, "request")} waiting for you`}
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

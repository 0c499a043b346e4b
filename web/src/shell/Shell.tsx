import "./shell.css";
import { type ReactNode, Suspense, useEffect } from "react";
import { Redirect, useLocation } from "wouter";
import { signInPath } from "../account/destination";
import { useMe } from "../account/session";
import { followEvents, useEventLink } from "../live/store";
import { useDevice } from "../notifications/useDevice";
import { Loaded, Loading } from "../ui/States";
import { Sayings } from "../voice/Sayings";
import { Crash } from "./Crash";
import { TopBar } from "./TopBar";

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
            <EventStream userId={user.id} />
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

/** Keeps the live data coming, and says so when it is not. */
function EventStream({ userId }: { userId: string }) {
  useDevice(userId);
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

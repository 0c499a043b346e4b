import { type ReactNode, useEffect, useId, useRef } from "react";
import { Link } from "wouter";
import type { User } from "../api/types";
import { useWaiting } from "../queue/useQueue";
import { Shortcuts } from "../shortcuts/Shortcuts";
import { Icon } from "../ui/Icon";
import { Logo } from "../ui/Logo";

function useAppBadge(count: number | undefined) {
  useEffect(() => {
    // Until the count is known, the badge keeps what a notification left on it.
    if (count === undefined) return;
    navigator.setAppBadge?.(count).catch(() => {
      // Only an installed app has a badge.
    });
  }, [count]);
}

export function TopBar({ user, path }: { user: User; path: string }) {
  const waiting = useWaiting();
  useAppBadge(waiting);
  const menuId = useId();
  const menu = useRef<HTMLDivElement>(null);
  const tab = (href: string, label: ReactNode, current = path.startsWith(href)) => (
    <Link
      href={href}
      className="tab"
      aria-current={current ? "page" : undefined}
      onClick={() => menu.current?.togglePopover?.(false)}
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
        <button type="button" className="tab tab-more" popoverTarget={menuId}>
          More
          <Icon name="down" />
        </button>
        {/* A menu on a phone. Where there is room, the styles lay it out in the bar. */}
        <div className="more-tabs" id={menuId} popover="auto" ref={menu}>
          {tab("/rules", "Rules")}
          {tab("/audit", "Audit")}
          {user.admin && tab("/admin", "Admin")}
          {tab("/settings", "Settings")}
        </div>
      </nav>
      <span className="top-bar-user hint clipped">{user.email}</span>
      <Shortcuts />
      <span className="visually-hidden" aria-live="polite">
        {waiting ? `${waiting} waiting for you` : null}
      </span>
    </header>
  );
}

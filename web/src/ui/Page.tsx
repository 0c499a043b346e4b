import { type ReactNode, useId } from "react";
import { useTitle } from "../live/useTitle";

interface PageProps {
  title: string;
  /** For the browser's tab, where it differs. */
  tabTitle?: string;
  lead?: string;
  action?: ReactNode;
  narrow?: boolean;
  children: ReactNode;
}

export function Page({ title, tabTitle = title, lead, action, narrow, children }: PageProps) {
  useTitle(tabTitle);
  return (
    <main className={narrow ? "page page-narrow" : "page"}>
      <header className="page-head">
        <div>
          <h1>{title}</h1>
          {lead && <p className="muted">{lead}</p>}
        </div>
        {action}
      </header>
      {children}
    </main>
  );
}

/** One topic of a settings page: what it is on the left, its controls on the right. */
export function Section({ title, about, children }: { title: string; about: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="section" aria-labelledby={id}>
      <div>
        <h2 id={id}>{title}</h2>
        <p className="hint">{about}</p>
      </div>
      <div className="panel">{children}</div>
    </section>
  );
}

/** An item of a list in a panel. */
export function Row({ title, detail, children }: { title: ReactNode; detail: ReactNode; children?: ReactNode }) {
  return (
    <li className="row">
      <div className="row-text">
        <div className="row-title">{title}</div>
        <div className="hint">{detail}</div>
      </div>
      {children && <div className="row-actions">{children}</div>}
    </li>
  );
}

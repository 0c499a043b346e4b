import type { ReactNode } from "react";
import { Link, Redirect } from "wouter";
import { Page } from "./Page";

interface TabProps {
  /** The last part of the tab's address. */
  id: string;
  label: string;
  children?: ReactNode;
}

/** Declares a tab of a `TabbedPage`, and renders its sections while it is the open one. */
export const Tab = ({ children }: TabProps) => children;

interface TabbedPageProps {
  title: string;
  base: string;
  /** The open tab. The first one opens if there is none by this id. */
  open: string | undefined;
  children: { props: TabProps }[];
}

/** A page of many sections, in groups that each have an address. */
export function TabbedPage({ title, base, open, children }: TabbedPageProps) {
  const tabs = children.map(({ props }) => props).filter((tab) => tab.children);
  const current = tabs.find(({ id }) => id === open);
  if (!current) return <Redirect to={`${base}/${tabs[0]?.id}${location.search}`} replace />;
  return (
    <Page title={title} tabTitle={`${current.label} · ${title}`}>
      <nav className="page-tabs" aria-label={title}>
        {tabs.map(({ id, label }) => (
          <Link key={id} href={`${base}/${id}`} aria-current={id === open ? "page" : undefined}>
            {label}
          </Link>
        ))}
      </nav>
      <Tab key={current.id} {...current} />
    </Page>
  );
}

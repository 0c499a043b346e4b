import "./entrance.css";
import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useLocation, useSearch } from "wouter";
import type { SignedIn } from "../api/types";
import { useTitle } from "../live/useTitle";
import { Button } from "../ui/Button";
import { type Fields, Form } from "../ui/Form";
import { Logo } from "../ui/Logo";
import { ErrorNotice } from "../ui/Notice";
import { destination } from "./destination";
import { beginSession } from "./session";

/** The frame of the pages that come before a login. */
export function Entrance({ title, lead, children }: { title: string; lead: string; children: ReactNode }) {
  useTitle(title);
  return (
    <main className="entrance">
      <div className="entrance-wire">
        <Logo />
      </div>
      <div className="entrance-body">
        <header>
          <h1>{title}</h1>
          <p className="muted">{lead}</p>
        </header>
        {children}
      </div>
    </main>
  );
}

/** A call that ends in a login, and then leads to `next`. */
export function useEntry<Input>(call: (input: Input) => Promise<SignedIn>, next: string) {
  const [, navigate] = useLocation();
  return useMutation({
    mutationFn: call,
    onSuccess({ user }) {
      beginSession(user);
      // Replacing the entry also takes a link's secret out of the history.
      navigate(next, { replace: true });
    },
  });
}

interface EntranceFormProps {
  action: string;
  submit(fields: Fields): Promise<SignedIn>;
  /** By default, where the person was going. */
  next?: string;
  children?: ReactNode;
}

/** A form that ends in a login. */
export function EntranceForm({ action, submit, next, children }: EntranceFormProps) {
  const search = useSearch();
  const enter = useEntry(submit, next ?? destination(search));
  return (
    <Form onSubmit={enter.mutate}>
      {children}
      <ErrorNotice error={enter.error} />
      <Button type="submit" tone="primary" className="button-large" busy={enter.isPending}>
        {action}
      </Button>
    </Form>
  );
}

import "./dialog-alert.css";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Instance } from "../api/types";
import { hasTerminal } from "./condition";

/** A dialog is at the end of the screen. */
const SHOWN_LINES = 24;

/** What an agent asks in its own terminal, where no card can answer. */
export function DialogAlert({ instance, children }: { instance: Instance; children?: ReactNode }) {
  const { id, name, dialog } = instance;
  if (dialog === null) return null;
  const screen = dialog.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");
  return (
    <div className="dialog-alert">
      <div className="cluster">
        <strong role="alert">{name} is asking in its terminal</strong>
        {hasTerminal(instance) && (
          <Link href={`/instances/${id}?tab=terminal`} className="button button-primary">
            Open the terminal
          </Link>
        )}
      </div>
      {children}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div className="dialog-alert-screen always-dark" tabIndex={0}>
        <pre>{screen}</pre>
      </div>
    </div>
  );
}

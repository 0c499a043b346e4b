import "./dialog-alert.css";
import { Link } from "wouter";
import type { Instance } from "../api/types";

/** A dialog is at the end of the screen. */
const SHOWN_LINES = 24;

/** What an agent asks in its own terminal, where no card can answer. */
export function DialogAlert({ instance: { id, name, dialog } }: { instance: Instance }) {
  if (dialog === null) return null;
  const screen = dialog.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");
  return (
    <div className="dialog-alert">
      <div className="cluster">
        <strong role="alert">{name} is asking in its terminal</strong>
        <Link href={`/instances/${id}`} className="button button-primary">
          Open the terminal
        </Link>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <div className="dialog-alert-screen always-dark" tabIndex={0}>
        <pre>{screen}</pre>
      </div>
    </div>
  );
}

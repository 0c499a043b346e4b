import type { ReactNode } from "react";
import { Icon } from "./Icon";

const ICONS = { info: "info", good: "check", warning: "alert", error: "alert" } as const;

export type NoticeTone = keyof typeof ICONS;

export function Notice({ tone, children }: { tone: NoticeTone; children: ReactNode }) {
  return (
    <div className={`notice notice-${tone}`} role={tone === "error" ? "alert" : "status"}>
      <Icon name={ICONS[tone]} />
      <div className="notice-body">{children}</div>
    </div>
  );
}

/** A message of the server's, which puts commands and names between backticks. */
export function ServerText({ text }: { text: string }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text never change places.
  return text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

export function ErrorNotice({ error }: { error: Error | null }) {
  return (
    error && (
      <Notice tone="error">
        <ServerText text={error.message} />
      </Notice>
    )
  );
}

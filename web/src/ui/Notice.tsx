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

export function ErrorNotice({ error }: { error: Error | null }) {
  return error && <Notice tone="error">{error.message}</Notice>;
}

import { useEffect, useState } from "react";
import type { ReviewComment } from "../api/types";

export type Place = Omit<ReviewComment, "text">;

export const isAt = (comment: Place, { path, line, removed }: Place) =>
  comment.path === path && comment.line === line && comment.removed === removed;

/** Comments that are not sent yet. They outlast a reload, and a phone that has put the tab away. */
export function useDrafts(instanceId: string) {
  const key = `review-${instanceId}`;
  const [drafts, setDrafts] = useState<ReviewComment[]>(() => JSON.parse(sessionStorage.getItem(key) ?? "[]"));
  useEffect(() => sessionStorage.setItem(key, JSON.stringify(drafts)), [key, drafts]);
  return [drafts, setDrafts] as const;
}

/** Sets the comment at a place, or with no text removes it. */
export function withComment(drafts: ReviewComment[], place: Place, text: string | undefined): ReviewComment[] {
  const index = drafts.findIndex((draft) => isAt(draft, place));
  if (text === undefined) return drafts.filter((_, other) => other !== index);
  return index < 0 ? [...drafts, { ...place, text }] : drafts.with(index, { ...place, text });
}

import { useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";

export const worktreesList = (project: string) => `worktrees-${project}`;
export const branchesList = (project: string) => `branches-${project}`;

export function useBranches(project: string) {
  return useQuery({
    queryKey: [branchesList(project)],
    queryFn: () => unwrap(api.GET("/api/projects/{id}/branches", byId(project))),
  });
}

/** The options of a call whose body is a file, which the browser streams from disk. */
export const sending = (file: Blob) => ({
  body: "",
  bodySerializer: () => file,
  headers: { "Content-Type": "application/octet-stream" },
});

const UNITS = ["B", "kB", "MB", "GB", "TB"];

export function formatBytes(bytes: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${(bytes / 1000 ** power).toLocaleString("en", { maximumSignificantDigits: 3 })} ${UNITS[power]}`;
}

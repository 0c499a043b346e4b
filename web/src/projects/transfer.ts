import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { sending } from "./data";

/** Gives the path where the agent finds the file. */
export async function uploadFile(id: string, file: File): Promise<string> {
  const params = { path: { id }, query: { name: file.name } };
  return (await unwrap(api.POST("/api/instances/{id}/files", { params, ...sending(file) }))).path;
}

export function downloadFile(id: string, path: string): Promise<void> {
  return save(api.GET("/api/instances/{id}/files", { params: { path: { id }, query: { path } }, parseAs: "stream" }));
}

export function downloadPatch(id: string, base?: string): Promise<void> {
  return save(api.GET("/api/instances/{id}/patch", { params: { path: { id }, query: { base } }, parseAs: "stream" }));
}

/** The call shows a refusal, and renews an expired login. Then the browser fetches the file straight to disk. */
async function save(call: Promise<{ data?: ReadableStream | null; response: Response }>): Promise<void> {
  await (await unwrap(call))?.cancel();
  Object.assign(document.createElement("a"), { href: (await call).response.url, download: "" }).click();
}

// Every page of the portal, loaded afresh with its scripts cached, until it shows all that it asked for.
import type { Page } from "@playwright/test";
import { createProject } from "../../e2e/projects.ts";
import type { Server, User } from "../../harness/index.ts";
import { Figures, type Size } from "./figures.ts";
import { BUSY, signIn } from "./history.ts";

const LOADS = 3;
/** With nothing loading for this long, no further request will come. */
const QUIET_MS = 100;

export type Visit = (user: User, path: string) => Promise<Page>;

/** Runs in the page. Notes the time of the first frame after the latest request ended and no "Loading" was left. */
function noteWhenLoaded(quietMs: number) {
  let [requests, loadedAt] = [0, 0];
  const { fetch } = window;
  window.fetch = (...request) => {
    [requests, loadedAt] = [requests + 1, 0];
    return fetch(...request).finally(() => requests--);
  };
  const look = () => {
    const isLoading = requests > 0 || !document.querySelector("main h1") || document.querySelector(".loading");
    loadedAt = isLoading ? 0 : loadedAt || performance.now();
    if (loadedAt && performance.now() - loadedAt > quietMs) Object.assign(window, { loadedAt });
    else requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
}

export async function timerOfPages(user: User, visit: Visit) {
  const page = await visit(user, "/");
  await page.addInitScript(noteWhenLoaded, QUIET_MS);
  return async (path: string) => {
    await page.goto(user.url + path, { waitUntil: "commit" });
    const loadedAt = await (await page.waitForFunction(() => Reflect.get(window, "loadedAt"))).jsonValue();
    const failure = await page.locator("[role=alert] .blank, h1:text-is('Not found')").allTextContents();
    if (failure.length > 0) throw new Error(`${path}: ${failure}`);
    return Number(loadedAt);
  };
}

export async function timePages(server: Server, size: Size, visit: Visit) {
  const [busy, admin] = [await signIn(server, BUSY[0]), await server.admin()];
  const project = await createProject(busy, "shown");
  const instance = await busy.startInstance({ session_type: "bare", project_id: project.id, branch: "shown" });
  const ids: Record<string, string> = { PROJECT: project.id, INSTANCE: instance.id, REQUEST: (await busy.ask()).id };
  const tabs = (base: string, ...names: string[]) => names.map((name) => `/${base}/${name}`);
  const pages = [
    [
      busy,
      "busy",
      ...["/", "/terminals", "/instances/new", "/instances/INSTANCE", "/instances/INSTANCE?tab=changes", "/projects"],
      ...["/projects/PROJECT", "/approvals/REQUEST", "/usage", "/rules", "/audit", "/invite#secret"],
      ...tabs("settings", "account", "agents", "notifications", "voice", "devices", "git", "integrations"),
    ],
    [
      admin,
      "admin",
      ...["/usage", "/usage?by=user", "/audit"],
      ...tabs("admin", "people", "instances", "agents", "limits", "integrations", "isolation"),
    ],
  ] as const;

  const figures = new Figures("Pages (ms)", size);
  for (const [user, who, ...paths] of pages) {
    const load = await timerOfPages(user, visit);
    for (let round = 0; round < LOADS; round++) {
      for (const path of paths) {
        figures.add(`\`${path}\`, ${who}`, await load(path.replace(/[A-Z]{4,}/, (word) => ids[word] ?? word)));
      }
    }
  }
  await busy.act(instance.id, "stop");
}

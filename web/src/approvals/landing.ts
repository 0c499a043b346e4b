import { basePath } from "../api/urls";

let linked = /^\/approvals\/([\da-f-]+)$/.exec(location.pathname.slice(basePath.length))?.[1];

/** The request whose link opened this page, until the person goes elsewhere. */
export const linkedRequest = () => linked;

/** The router announces each move. */
export function onLeavingLink(callback: () => void) {
  for (const move of ["pushState", "replaceState"]) addEventListener(move, callback, { once: true });
}

onLeavingLink(() => {
  linked = undefined;
});

/** Where the portal is mounted: "" at the root, else a path such as "/agents". */
export const basePath = new URL(document.baseURI).pathname.replace(/\/$/, "");

export const baseUrl = location.origin + basePath;

export const socketUrl = (path: string) => baseUrl.replace(/^http/, "ws") + path;

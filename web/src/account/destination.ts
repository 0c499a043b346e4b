/** The sign-in page, remembering where the person was going. */
export const signInPath = (from: string) => (from === "/" ? "/sign-in" : `/sign-in?next=${encodeURIComponent(from)}`);

/** Where to go after signing in. Anyone can write a link, so only a plain path of the portal is followed. */
export function destination(search: string): string {
  const next = new URLSearchParams(search).get("next") ?? "";
  return /^(\/[\w-]+)+$/.test(next) ? next : "/";
}

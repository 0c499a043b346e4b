export const LOGINS = "logins";

/** In order: most browsers also claim to be the ones after them. */
const PROGRAMS: [RegExp, string][] = [
  [/^agentwire\//i, "AgentWire CLI"],
  [/Edg(e|A|iOS)?\//, "Edge"],
  [/OPR\//, "Opera"],
  [/SamsungBrowser\//, "Samsung Internet"],
  [/Firefox\/|FxiOS\//, "Firefox"],
  [/Chrome\/|CriOS\//, "Chrome"],
  [/Safari\/|AppleWebKit\//, "Safari"],
];
const SYSTEMS: [RegExp, string][] = [
  [/iPhone/, "iPhone"],
  [/iPad/, "iPad"],
  [/Android/, "Android"],
  [/Windows/, "Windows"],
  [/Macintosh/, "macOS"],
  [/CrOS/, "ChromeOS"],
  [/Linux/, "Linux"],
];
const MAX_UNKNOWN_CHARS = 40;

/** Such as "Safari on iPhone". */
export function deviceName(userAgent: string | null): string {
  if (!userAgent) return "Unknown device";
  const [program, system] = [PROGRAMS, SYSTEMS].map((names) => names.find(([sign]) => sign.test(userAgent))?.[1]);
  if (!program) return userAgent.slice(0, MAX_UNKNOWN_CHARS);
  return system ? `${program} on ${system}` : program;
}

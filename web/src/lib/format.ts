const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export function formatAge(ms: number): string {
  if (ms < MINUTE_MS) return "just now";
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)} min ago`;
  if (ms < DAY_MS) return `${Math.floor(ms / HOUR_MS)} h ago`;
  return `${plural(Math.floor(ms / DAY_MS), "day")} ago`;
}

/** As on a timer: "0:09", "59:30", "1:00:00". */
export function formatCountdown(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const pad = (value: number) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(seconds % 60)}`;
}

export const formatDate = (time: string) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

// Making a formatter costs far more than using one, and a long list has thousands of times.
const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const DAY_AND_CLOCK = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });

export const formatDateTime = (time: string) => DATE_TIME.format(new Date(time));

/** The time of day, with the date unless it is today. */
export function formatMoment(time: string): string {
  const moment = new Date(time);
  return (moment.toDateString() === new Date().toDateString() ? CLOCK : DAY_AND_CLOCK).format(moment);
}

export const plural = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

import { useNow } from "../lib/clock";
import { formatAge, formatDateTime } from "../lib/format";

/** Ages are shown to the minute. */
const REFRESH_MS = 20_000;

export function Ago({ time }: { time: string }) {
  const now = useNow(REFRESH_MS);
  return (
    <time dateTime={time} title={formatDateTime(time)}>
      {formatAge(now - Date.parse(time))}
    </time>
  );
}

import { useEffect } from "react";
import { usePending } from "./store";

/** Names the tab, after the number of requests that are waiting. */
export function useTitle(title: string) {
  const waiting = usePending().length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · AgentWire`;
  }, [title, waiting]);
}

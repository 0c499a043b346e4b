import { useEffect } from "react";
import { useWaiting } from "../queue/useQueue";

/** Names the tab, after the number of approvals and questions that are waiting. */
export function useTitle(title: string) {
  const waiting = useWaiting();
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${title} · AgentWire`;
  }, [title, waiting]);
}

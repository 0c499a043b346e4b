import "./activity.css";
import { useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance, Todo } from "../api/types";
import { Icon, type IconName } from "../ui/Icon";
import { Blank, Loaded } from "../ui/States";
import { useRefetchOn } from "./follow";

const STATUSES: Record<Todo["status"], [label: string, icon: IconName]> = {
  pending: ["To do", "circle"],
  in_progress: ["In progress", "clock"],
  completed: ["Done", "check"],
  cancelled: ["Cancelled", "close"],
};

export default function TodosPanel({ instance }: { instance: Instance }) {
  const todos = useQuery({
    queryKey: ["todos", instance.id],
    queryFn: () => unwrap(api.GET("/api/instances/{id}/todos", byId(instance.id))),
  });
  useRefetchOn(instance.transcript_revision, todos);
  return (
    <Loaded query={todos}>
      {({ items }) =>
        items.length === 0 ? (
          <Blank title="No todos">They show here when the agent plans its work as a list.</Blank>
        ) : (
          <ul className="reading rows" aria-label="Todos">
            {items.map(({ text, status }, index) => (
              // biome-ignore lint/suspicious/noArrayIndexKey: a todo has no id, and its row no state.
              <li key={index} className="todo" data-status={status}>
                <Icon name={STATUSES[status][1]} />
                <p dir="auto">{text}</p>
                <span className="hint">{STATUSES[status][0]}</span>
              </li>
            ))}
          </ul>
        )
      }
    </Loaded>
  );
}

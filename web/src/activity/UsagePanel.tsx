import { useQuery } from "@tanstack/react-query";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { Blank, Loaded } from "../ui/States";
import { Totals, UsageTable } from "../usage/UsageTable";
import { useRefetchOn } from "./follow";

/** Subagents and the classifier spend tokens without a change to the instance. */
const REFRESH_MS = 3000;

export default function UsagePanel({ instance }: { instance: Instance }) {
  const usage = useQuery({
    queryKey: ["instance-usage", instance.id],
    queryFn: () => unwrap(api.GET("/api/instances/{id}/usage", byId(instance.id))),
    refetchInterval: REFRESH_MS,
  });
  useRefetchOn(instance, usage);
  return (
    <Loaded query={usage}>
      {({ items, total }) =>
        items.length === 0 ? (
          <Blank title="No usage yet">It shows as soon as a model has answered.</Blank>
        ) : (
          <>
            <Totals total={total} />
            <UsageTable heading="Model" groups={items} name={({ model }) => model} />
          </>
        )
      }
    </Loaded>
  );
}

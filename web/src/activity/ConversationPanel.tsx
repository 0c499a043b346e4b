import "./activity.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { queryClient } from "../api/cache";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { Button } from "../ui/Button";
import { ErrorNotice } from "../ui/Notice";
import { Blank, Loaded } from "../ui/States";
import { Entries } from "./Entries";
import { useRefetchOn } from "./follow";
import { type Held, withChanges, withOlder } from "./transcript";
import { useFollowing } from "./useFollowing";

/** This close to the top, earlier entries are fetched. */
const LOAD_WITHIN_PX = 600;
const EARLIER_ENTRIES = 100;

function useTranscript({ id, transcript_revision }: Instance) {
  const queryKey = ["transcript", id];
  const held = () => queryClient.getQueryData<Held>(queryKey);
  const fetchPart = (query: { cursor?: string; since?: number; limit?: number }) =>
    unwrap(api.GET("/api/instances/{id}/transcript", { params: { path: { id }, query } }));

  const query = useQuery({
    queryKey,
    async queryFn(): Promise<Held> {
      const changes = held() && (await fetchPart({ since: held()?.changes_cursor, limit: 200 }));
      const now = held();
      // After a long absence the newest page is of more use than all that was missed.
      return now && changes && !changes.more_changes ? withChanges(now, changes) : fetchPart({});
    },
    structuralSharing: false,
  });
  useRefetchOn(transcript_revision, query);
  const older = useMutation({
    mutationFn: (cursor: string) => fetchPart({ cursor, limit: EARLIER_ENTRIES }),
    onSuccess: (page, cursor) =>
      queryClient.setQueryData<Held>(queryKey, (now) => (now?.next_cursor === cursor ? withOlder(now, page) : now)),
  });
  return { query, older };
}

export default function ConversationPanel({ instance }: { instance: Instance }) {
  const { query, older } = useTranscript(instance);
  const { items, next_cursor } = query.data ?? {};
  const { scroller, content, following, toEnd, onScroll } = useFollowing(items?.[0]?.position);
  const showEarlier = () => next_cursor && !older.isPending && older.mutate(next_cursor);

  return (
    <>
      <section
        className="conversation"
        aria-label="Messages"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
        tabIndex={0}
        ref={scroller}
        onScroll={({ currentTarget }) => {
          onScroll();
          if (currentTarget.scrollTop < LOAD_WITHIN_PX && !older.isError) showEarlier();
        }}
      >
        <div ref={content}>
          <Loaded query={query}>
            {({ items }) =>
              items.length === 0 ? (
                <Blank title="Nothing has been said yet">Messages and tool calls show here as they happen.</Blank>
              ) : (
                <div className="reading">
                  {next_cursor && (
                    <Button tone="quiet" icon="up" busy={older.isPending} onClick={showEarlier}>
                      Show earlier
                    </Button>
                  )}
                  <ErrorNotice error={older.error} />
                  <Entries items={items} agent={instance.agent_display_name} />
                  {instance.status === "running" && instance.state === "working" && (
                    <p className="conversation-busy hint">
                      <span className="wire-pulse" />
                      {instance.todos?.current ?? "Working…"}
                    </p>
                  )}
                  <ErrorNotice error={query.error} />
                </div>
              )
            }
          </Loaded>
        </div>
      </section>
      {!following && (
        <Button icon="down" className="conversation-latest" onClick={toEnd}>
          Latest
        </Button>
      )}
    </>
  );
}

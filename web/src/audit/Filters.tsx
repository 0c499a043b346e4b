import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Person } from "../api/types";
import { useInstances } from "../live/store";
import { Button } from "../ui/Button";
import { type Fields, Form, Input, Select, VERBATIM } from "../ui/Form";

export type Filter = Partial<Record<"action" | "user_id" | "instance_id" | "since" | "until", string>>;

const COMMON_ACTIONS = ["permission.", "permission.denied", "permission.granted", "login.", "token.", "rule.", "user."];
/** The longest page that the server sends. */
const MOST_USERS = 200;

function filterOf({ text }: Fields): Filter {
  const time = (name: string) => text(name) && new Date(text(name)).toISOString();
  const [action, user_id, instance_id] = ["action", "user_id", "instance_id"].map((name) => text(name).trim());
  const entries = Object.entries({ action, user_id, instance_id, since: time("since"), until: time("until") });
  return Object.fromEntries(entries.filter(([, value]) => value));
}

interface FiltersProps {
  isAdmin: boolean;
  /** Those that the events name, which may be other users' or deleted. */
  seenInstances: Person[];
  onChange(filter: Filter): void;
}

export function Filters({ isAdmin, seenInstances, onChange }: FiltersProps) {
  const actions = useId();
  const users = useQuery({
    queryKey: ["users to filter by"],
    queryFn: () => unwrap(api.GET("/api/users", { params: { query: { limit: MOST_USERS } } })),
    enabled: isAdmin,
  });
  return (
    <Form className="audit-filters" aria-label="Filters" onSubmit={(fields) => onChange(filterOf(fields))}>
      <Input label="Action starts with" name="action" required={false} list={actions} {...VERBATIM} />
      <datalist id={actions}>
        {COMMON_ACTIONS.map((action) => (
          <option key={action} value={action} />
        ))}
      </datalist>
      {isAdmin && <OneOf label="User" name="user_id" among={users.data?.items ?? []} />}
      <OneOf label="Instance" name="instance_id" among={[...(useInstances() ?? []), ...seenInstances]} />
      <Input label="From" name="since" type="datetime-local" required={false} />
      <Input label="Before" name="until" type="datetime-local" required={false} />
      <Button type="submit" icon="search">
        Filter
      </Button>
    </Form>
  );
}

function OneOf({ among, ...select }: { label: string; name: string; among: Person[] }) {
  return (
    <Select {...select} required={false}>
      <option value="">Any</option>
      {[...new Map(among.map(({ id, name }) => [id, name]))].map(([id, name]) => (
        <option key={id} value={id}>
          {name}
        </option>
      ))}
    </Select>
  );
}

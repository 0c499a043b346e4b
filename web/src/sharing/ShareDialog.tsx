import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Colleague, Instance, Share } from "../api/types";
import { useChange } from "../api/useChange";
import { Button, IconButton } from "../ui/Button";
import { Choice, Form, Select } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Row } from "../ui/Page";
import { Loaded } from "../ui/States";
import { usePeople, useSharingPolicy } from "./people";

type Right = Share["rights"][number];

const RIGHTS: [Right, string, string][] = [
  ["view", "View", "Reads the terminal, the conversation and the changes."],
  ["approve", "Approve", "Allows or denies this instance’s requests. Cannot type."],
  ["drive", "Drive", "Views, types, prompts and stops. This is full shell access as you."],
];

const sharesKey = (id: string) => `shares-${id}`;
const shareOf = (id: string, user_id: string) => ({ params: { path: { id, user_id } } });

export function ShareDialog({ instance, close }: { instance: Instance; close(): void }) {
  const { id, owner_id } = instance;
  const shares = useQuery({
    queryKey: [sharesKey(id)],
    queryFn: async () => (await unwrap(api.GET("/api/instances/{id}/shares", byId(id)))).items,
  });
  const people = usePeople();
  const revoke = useChange(sharesKey(id), (user: string) =>
    unwrap(api.DELETE("/api/instances/{id}/shares/{user_id}", shareOf(id, user))),
  );
  return (
    <div className="form">
      <Loaded query={shares}>
        {(current) => (
          <>
            {current.length > 0 && (
              <ul className="panel rows" aria-label="Shared with">
                {current.map(({ user, rights }) => (
                  <Row key={user.id} title={user.name} detail={`${user.email} · ${rights.join(", ")}`}>
                    <IconButton
                      icon="close"
                      label={`Stop sharing with ${user.name}`}
                      busy={revoke.isPending}
                      onClick={() => revoke.mutate(user.id)}
                    />
                  </Row>
                ))}
              </ul>
            )}
            <ErrorNotice error={revoke.error} />
            <Loaded query={people}>
              {(all) => <Grant {...{ id, current, close }} people={all.filter((it) => it.id !== owner_id)} />}
            </Loaded>
          </>
        )}
      </Loaded>
    </div>
  );
}

interface GrantProps {
  id: string;
  people: Colleague[];
  current: Share[];
  close(): void;
}

function Grant({ id, people, current, close }: GrantProps) {
  const allowsDrive = useSharingPolicy().data?.allow_drive ?? false;
  const [person, setPerson] = useState("");
  const [ticked, setTicked] = useState<Right[]>(["view"]);
  const rights = ticked.filter((right) => allowsDrive || right !== "drive");
  const earlier = (user: string) => current.find((share) => share.user.id === user);
  const choose = (user: string) => {
    setPerson(user);
    setTicked((now) => earlier(user)?.rights ?? (user && !earlier(person) ? now : ["view"]));
  };
  const grant = useChange(sharesKey(id), () =>
    unwrap(api.PUT("/api/instances/{id}/shares/{user_id}", { ...shareOf(id, person), body: { rights } })),
  );
  return (
    <Form onSubmit={() => grant.mutate(undefined, { onSuccess: () => choose("") })}>
      <Select
        label="Person"
        hint={people.length === 0 && "Nobody else has an account here yet. An admin can add people."}
        value={person}
        onChange={({ target }) => choose(target.value)}
      >
        <option value="">Choose someone</option>
        {people.map(({ id, name, email }) => (
          <option key={id} value={id}>
            {name} ({email})
          </option>
        ))}
      </Select>
      <fieldset className="choices">
        <legend>Rights</legend>
        {RIGHTS.map(([right, label, meaning]) => {
          const isOff = right === "drive" && !allowsDrive;
          return (
            <Choice
              key={right}
              label={label}
              hint={isOff ? "An admin has switched this off." : meaning}
              disabled={isOff}
              checked={rights.includes(right)}
              onChange={({ target }) =>
                setTicked(target.checked ? [...rights, right] : rights.filter((it) => it !== right))
              }
            />
          );
        })}
      </fieldset>
      {rights.includes("drive") && (
        <Notice tone="warning">
          Whoever drives can run any command as you. That reaches all your projects, files, agent logins and keys, and
          what they copy or leave behind outlasts the share.
        </Notice>
      )}
      <ErrorNotice error={grant.error} />
      <div className="dialog-actions">
        <Button onClick={close}>Close</Button>
        <Button type="submit" tone="primary" disabled={rights.length === 0} busy={grant.isPending}>
          {rights.includes("drive") ? "Give shell access" : earlier(person) ? "Change rights" : "Share"}
        </Button>
      </div>
    </Form>
  );
}

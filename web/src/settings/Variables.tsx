import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { ServiceAccount } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, TextArea, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { PagedList } from "../ui/States";

export const VARIABLES = "variables";

const OWN = { list: VARIABLES, label: "Variables", route: "/api/me/env", example: "ANTHROPIC_API_KEY" } as const;
const TEAM = {
  list: "team-variables",
  label: "Team variables",
  route: "/api/team/env",
  example: "ANTHROPIC_BASE_URL",
} as const;

interface Shelf {
  list: string;
  label: string;
  route: "/api/me/env" | "/api/team/env" | "/api/service-accounts/{id}/env";
  example: string;
  /** For the route that has one. */
  id?: string;
}

const byName = ({ id = "" }: Shelf, name: string) => ({ params: { path: { id, name } } });

const useVariables = ({ list, route, id = "" }: Shelf) =>
  usePages(list, ({ params }) => api.GET(route, { params: { ...params, path: { id } } }));

export function Variables() {
  const about = "Given to each instance that you start from now on. Values are encrypted, and never shown again.";
  return <VariableList shelf={OWN} about={about} empty="None yet. An agent’s API key goes here." editable />;
}

export function ServiceVariables({ account: { id, name } }: { account: ServiceAccount }) {
  const shelf = {
    ...OWN,
    id,
    list: `variables-${id}`,
    label: `Variables of ${name}`,
    route: "/api/service-accounts/{id}/env",
  } as const;
  const about = "Given to each instance that it starts from now on, beside the team’s.";
  return <VariableList {...{ shelf, about }} empty="None yet. An agent’s API key goes here." editable />;
}

/** Those who cannot change them see the section only when there are some. */
export function TeamVariables({ editable = false }) {
  const hasAny = useVariables(TEAM).data?.length;
  const about = editable
    ? "Given to everyone’s new instances. Encrypted here, but any user can read them in a shell. A user’s own variable wins."
    : "Set by an admin for everyone’s instances. Your own variable of the same name wins.";
  const empty = "None yet. A shared model gateway’s address and key go here.";
  return editable || hasAny ? <VariableList shelf={TEAM} {...{ about, empty, editable }} /> : null;
}

function VariableList({
  shelf,
  about,
  empty,
  editable,
}: {
  shelf: Shelf;
  about: string;
  empty: string;
  editable: boolean;
}) {
  const remove = (name: string) =>
    unwrap(api.DELETE(`${shelf.route}/{name}`, byName(shelf, name))).then(() => reload(shelf.list));
  return (
    <Section title={shelf.label} about={about}>
      <PagedList query={useVariables(shelf)} label={shelf.label} empty={empty}>
        {({ name, updated_at }) => (
          <Row
            key={name}
            title={<span className="mono">{name}</span>}
            detail={
              <>
                Set <Ago time={updated_at} />
              </>
            }
          >
            {editable && (
              <ConfirmButton
                tone="quiet"
                title={`Remove ${name}?`}
                consequence="Instances that are running keep it until they restart."
                verb="Remove"
                run={() => remove(name)}
              >
                Remove
              </ConfirmButton>
            )}
          </Row>
        )}
      </PagedList>
      {editable && (
        <div className="panel-foot">
          <DialogButton icon="plus" title="Set a variable" content={(close) => <VariableForm {...{ shelf, close }} />}>
            Set a variable
          </DialogButton>
        </div>
      )}
    </Section>
  );
}

function VariableForm({ shelf, close }: { shelf: Shelf; close(): void }) {
  const save = useChange(shelf.list, ({ text }: Fields) =>
    unwrap(api.PUT(`${shelf.route}/{name}`, { ...byName(shelf, text("name").trim()), body: { value: text("value") } })),
  );
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input
        label="Name"
        name="name"
        className="input mono"
        placeholder={shelf.example}
        hint="A name that is already here gets the new value."
        {...VERBATIM}
      />
      <TextArea label="Value" name="value" className="input mono" rows={3} {...VERBATIM} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

import "./roles.css";
import { useState } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { reload, useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { Form, Input, TextArea, VERBATIM } from "../ui/Form";
import { ServerText } from "../ui/Notice";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { Warnings } from "./PreviewPanel";
import { ROLES, useRoles } from "./useRoles";
import { describeTools, type Role } from "./words";

type Shelf = "user" | "team";

const ROUTES = { user: "/api/me/roles/{name}", team: "/api/team/roles/{name}" } as const;
const SCOPES: Record<Role["scope"], string> = { project: "Project", user: "Yours", team: "Team", built_in: "Built in" };
const ABOUT: Record<Shelf, string> = {
  user: "Instructions and tool limits for an agent. Yours come before the team’s and the built-in ones of the same name.",
  team: "Everyone can use these. A person can replace one with their own, so put what must hold in a rule.",
};
const TEMPLATE =
  "---\ndescription: Reviews changes, and edits nothing\ndisallowedTools: Write, Edit\n---\nYou review code.\n";

const byName = (name: string) => ({ params: { path: { name } } });

/** The roles on one shelf can be edited, and those behind it can be copied onto it. */
export function Roles({ shelf }: { shelf: Shelf }) {
  const roles = useRoles();
  return (
    <Section title={shelf === "team" ? "Team roles" : "Roles"} about={ABOUT[shelf]}>
      <Loaded query={roles}>
        {(all) => {
          const reachable = all.filter(({ scope }) => shelf === "user" || scope !== "user");
          const inForce = reachable.filter((role) => reachable.find(({ name }) => name === role.name) === role);
          return (
            <ul className="rows" aria-label="Roles">
              {inForce.map((role) => (
                <RoleRow key={role.name} role={role} shelf={shelf} />
              ))}
            </ul>
          );
        }}
      </Loaded>
      <div className="panel-foot">
        <DialogButton icon="plus" title="New role" content={(close) => <RoleForm shelf={shelf} close={close} />}>
          New role
        </DialogButton>
      </div>
    </Section>
  );
}

function RoleRow({ role, shelf }: { role: Role; shelf: Shelf }) {
  const editable = role.scope === shelf;
  const title = (
    <>
      <span className="role-color" style={{ backgroundColor: role.color ?? undefined }} />
      {role.name} <span className="tag">{SCOPES[role.scope]}</span>
    </>
  );
  return (
    <Row
      title={title}
      detail={
        <>
          <p>
            <ServerText text={role.description ?? ""} />
          </p>
          <p>{describeTools(role.tools)}</p>
        </>
      }
    >
      <DialogButton
        tone="quiet"
        title={editable ? `Edit ${role.name}` : `Customise ${role.name}`}
        content={(close) => <RoleForm role={role} shelf={shelf} close={close} />}
      >
        {editable ? "Edit" : "Customise"}
      </DialogButton>
      {editable && (
        <ConfirmButton
          tone="quiet"
          title={`Remove ${role.name}?`}
          consequence="Instances that are running keep it. One that has it can restart only if another role has this name."
          verb="Remove"
          run={() => unwrap(api.DELETE(ROUTES[shelf], byName(role.name))).then(() => reload(ROLES))}
        >
          Remove
        </ConfirmButton>
      )}
    </Row>
  );
}

function RoleForm({ role, shelf, close }: { role?: Role; shelf: Shelf; close(): void }) {
  const [name, setName] = useState(role?.name ?? "");
  const [source, setSource] = useState(role?.source ?? TEMPLATE);
  const save = useChange(ROLES, () => unwrap(api.PUT(ROUTES[shelf], { ...byName(name.trim()), body: { source } })));
  const load = async (file: File | undefined) => {
    if (!file) return;
    setSource(await file.text());
    setName(file.name.replace(/\.md$/, ""));
  };
  // A mistyped key may be a limit that does not hold, so its warning keeps the dialog open.
  const submit = () => save.mutate(undefined, { onSuccess: ({ warnings }) => warnings.length === 0 && close() });
  return (
    <Form onSubmit={submit}>
      <Input label="Name" value={name} onChange={({ target }) => setName(target.value)} {...VERBATIM} />
      <TextArea
        label="Markdown"
        className="input mono"
        rows={12}
        hint="The body is the instructions. Front matter can set description, tools, disallowedTools, model and color."
        value={source}
        onChange={({ target }) => setSource(target.value)}
        {...VERBATIM}
      />
      {!role && (
        <Input
          label="Or load a file"
          optional
          type="file"
          accept=".md"
          onChange={({ target }) => load(target.files?.[0])}
        />
      )}
      <Warnings warnings={save.data?.warnings.map((warning) => `Saved, but ${warning}`) ?? []} />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

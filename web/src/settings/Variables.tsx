import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { reload, useChange } from "../api/useChange";
import { usePages } from "../api/usePages";
import { Ago } from "../ui/Ago";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, TextArea, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { PagedList } from "../ui/States";

export const VARIABLES = "variables";

const byName = (name: string) => ({ params: { path: { name } } });

export function Variables() {
  const variables = usePages(VARIABLES, (page) => api.GET("/api/me/env", page));
  return (
    <Section
      title="Variables"
      about="Given to each instance that you start from now on. Values are encrypted, and never shown again."
    >
      <PagedList query={variables} label="Variables" empty="None yet. An agent’s API key goes here.">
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
            <ConfirmButton
              tone="quiet"
              title={`Remove ${name}?`}
              consequence="Instances that are running keep it until they restart."
              verb="Remove"
              run={() => unwrap(api.DELETE("/api/me/env/{name}", byName(name))).then(() => reload(VARIABLES))}
            >
              Remove
            </ConfirmButton>
          </Row>
        )}
      </PagedList>
      <div className="panel-foot">
        <DialogButton icon="plus" title="Set a variable" content={(close) => <VariableForm close={close} />}>
          Set a variable
        </DialogButton>
      </div>
    </Section>
  );
}

function VariableForm({ close }: { close(): void }) {
  const save = useChange(VARIABLES, ({ text }: Fields) =>
    unwrap(api.PUT("/api/me/env/{name}", { ...byName(text("name").trim()), body: { value: text("value") } })),
  );
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input
        label="Name"
        name="name"
        className="input mono"
        placeholder="ANTHROPIC_API_KEY"
        hint="A name that you already use gets the new value."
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

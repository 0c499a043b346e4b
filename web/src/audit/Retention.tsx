import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import { useChange } from "../api/useChange";
import { plural } from "../lib/format";
import { Button } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input } from "../ui/Form";

const KEY = "retention";

export function Retention({ isAdmin }: { isAdmin: boolean }) {
  const { data } = useQuery({ queryKey: [KEY], queryFn: () => unwrap(api.GET("/api/audit/retention")) });
  if (!data) return null;
  return (
    <div className="cluster">
      <span className="hint">Events are kept {data.days ? `for ${plural(data.days, "day")}` : "for ever"}.</span>
      {isAdmin && (
        <DialogButton
          tone="quiet"
          title="Retention"
          content={(close) => <RetentionForm days={data.days} close={close} />}
        >
          Set retention
        </DialogButton>
      )}
    </div>
  );
}

function RetentionForm({ days, close }: { days: number | null; close(): void }) {
  const save = useChange(KEY, ({ text }: Fields) =>
    unwrap(api.PUT("/api/audit/retention", { body: { days: text("days") ? Number(text("days")) : null } })),
  );
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input
        label="Days"
        name="days"
        type="number"
        optional
        defaultValue={days ?? ""}
        hint="Older events and their inputs are removed for good within the hour. Leave it empty to keep everything."
      />
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

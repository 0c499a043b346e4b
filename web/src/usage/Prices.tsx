import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { api } from "../api/client";
import { unwrap } from "../api/problem";
import type { Price } from "../api/types";
import { reload, useChange } from "../api/useChange";
import { Button } from "../ui/Button";
import { ConfirmButton, DialogActions, DialogButton } from "../ui/Dialog";
import { type Fields, Form, Input, VERBATIM } from "../ui/Form";
import { Row, Section } from "../ui/Page";
import { Loaded } from "../ui/States";
import { TOKEN_KINDS } from "./figures";

/** Prices and reports share this key, since a new price changes every estimate. */
export const USAGE = "usage";

const describe = (price: Price) => TOKEN_KINDS.map(([kind, label]) => `${label} $${price[kind]}`).join(" · ");

export function Prices({ editable }: { editable: boolean }) {
  const prices = useQuery({ queryKey: [USAGE, "prices"], queryFn: () => unwrap(api.GET("/api/prices")) });
  return (
    <Section
      title="Prices"
      about="Dollars for a million tokens, set by an admin. They apply, to past usage too, where an agent gives no cost."
    >
      <Loaded query={prices}>
        {({ items }) =>
          items.length === 0 ? (
            <p className="rows-empty">None yet.</p>
          ) : (
            <ul className="rows" aria-label="Prices">
              {items.map((price) => (
                <Row key={price.model} title={<span className="mono">{price.model}</span>} detail={describe(price)}>
                  {editable && <PriceActions price={price} />}
                </Row>
              ))}
            </ul>
          )
        }
      </Loaded>
      {editable && (
        <div className="panel-foot">
          <DialogButton icon="plus" title="Add a price" content={(close) => <PriceForm close={close} />}>
            Add a price
          </DialogButton>
        </div>
      )}
    </Section>
  );
}

function PriceActions({ price }: { price: Price }) {
  const remove = () => unwrap(api.DELETE("/api/prices/{model}", { params: { path: price } }));
  return (
    <>
      <DialogButton tone="quiet" title="Edit a price" content={(close) => <PriceForm price={price} close={close} />}>
        Edit
      </DialogButton>
      <ConfirmButton
        tone="quiet"
        title={`Remove the price of ${price.model}?`}
        consequence="Estimates will leave out the responses that it priced."
        verb="Remove"
        run={() => remove().then(() => reload(USAGE))}
      >
        Remove
      </ConfirmButton>
    </>
  );
}

function PriceForm({ price, close }: { price?: Price; close(): void }) {
  const suggestions = useId();
  const used = useQuery({
    queryKey: [USAGE, "models"],
    queryFn: () => unwrap(api.GET("/api/usage", { params: { query: { group_by: "model" } } })),
    select: (report) => report.items.filter((group) => group.unpriced_responses > 0),
    enabled: !price,
  });
  const save = useChange(USAGE, ({ text }: Fields) => {
    const usd = (kind: keyof Price) => Number(text(kind));
    const body = {
      model: text("model"),
      input: usd("input"),
      output: usd("output"),
      cache_read: usd("cache_read"),
      cache_write: usd("cache_write"),
    };
    return unwrap(api.PUT("/api/prices", { body }));
  });
  return (
    <Form onSubmit={(fields) => save.mutate(fields, { onSuccess: close })}>
      <Input
        label="Model"
        name="model"
        className="input mono"
        hint="Exactly as the usage table names it."
        list={suggestions}
        defaultValue={price?.model}
        readOnly={price !== undefined}
        {...VERBATIM}
      />
      <datalist id={suggestions}>
        {used.data?.map(({ model }) => (
          <option key={model}>{model}</option>
        ))}
      </datalist>
      <div className="field-pair">
        {TOKEN_KINDS.map(([kind, label]) => (
          <Input key={kind} label={label} name={kind} type="number" min={0} step="any" defaultValue={price?.[kind]} />
        ))}
      </div>
      <DialogActions error={save.error} close={close}>
        <Button type="submit" tone="primary" busy={save.isPending}>
          Save
        </Button>
      </DialogActions>
    </Form>
  );
}

import { type ComponentProps, type ReactNode, useId } from "react";

export interface Fields {
  /** What was entered, or "" for a field that is not there. */
  text(name: string): string;
  /** The values of the ticked boxes with this name. */
  ticked(name: string): string[];
  reset(): void;
}

export function Form({
  onSubmit,
  ...rest
}: Omit<ComponentProps<"form">, "onSubmit"> & { onSubmit(fields: Fields): void }) {
  return (
    <form
      className="form"
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        const form = event.currentTarget;
        const data = new FormData(form);
        onSubmit({
          text: (name) => String(data.get(name) ?? ""),
          ticked: (name) => data.getAll(name).map(String),
          reset: () => form.reset(),
        });
      }}
    />
  );
}

interface Labelled {
  label: string;
  hint?: ReactNode;
  optional?: boolean;
}

type ControlProps = { id: string; className: string; required: boolean; "aria-describedby"?: string };

function Field({ label, hint, optional, control }: Labelled & { control(props: ControlProps): ReactNode }) {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {optional && <span className="hint">Optional</span>}
      </div>
      {control({ id, className: "input", required: !optional, "aria-describedby": hintId })}
      {hint && (
        <p className="hint" id={hintId}>
          {hint}
        </p>
      )}
    </div>
  );
}

export function Input({ label, hint, optional, ...rest }: Labelled & ComponentProps<"input">) {
  return <Field {...{ label, hint, optional }} control={(props) => <input {...props} {...rest} />} />;
}

export function TextArea({ label, hint, optional, ...rest }: Labelled & ComponentProps<"textarea">) {
  return <Field {...{ label, hint, optional }} control={(props) => <textarea {...props} {...rest} />} />;
}

export function Select({ label, hint, ...rest }: Labelled & ComponentProps<"select">) {
  return <Field {...{ label, hint }} control={(props) => <select {...props} {...rest} />} />;
}

/** A checkbox or radio button, with a line that explains it. */
export function Choice({ label, hint, ...rest }: Labelled & ComponentProps<"input">) {
  return (
    <label className="choice">
      <input type="checkbox" {...rest} />
      <span>
        <span className="choice-name">{label}</span>
        {hint && <span className="hint">{hint}</span>}
      </span>
    </label>
  );
}

/** For names and keys, which a phone must not correct. */
export const VERBATIM = { autoComplete: "off", autoCapitalize: "none", autoCorrect: "off", spellCheck: false } as const;

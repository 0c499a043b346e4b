import { copyText } from "../lib/clipboard";
import { useFlash } from "../lib/useFlash";
import { Button } from "./Button";
import { Input } from "./Form";

/** The last step of a dialog that has made a secret. */
export function ShownOnce({
  label,
  hint,
  secret,
  close,
}: {
  label: string;
  hint: string;
  secret: string;
  close(): void;
}) {
  const [outcome, flash] = useFlash();
  const copy = async () => flash((await copyText(secret)) ? "Copied" : "Select it and copy by hand");
  return (
    <div className="form">
      <Input
        label={label}
        hint={hint}
        value={secret}
        className="input mono"
        readOnly
        autoFocus
        onFocus={(event) => event.target.select()}
      />
      <div className="dialog-actions">
        <Button icon="copy" aria-live="polite" onClick={copy}>
          {outcome ?? "Copy"}
        </Button>
        <Button tone="primary" onClick={close}>
          Done
        </Button>
      </div>
    </div>
  );
}

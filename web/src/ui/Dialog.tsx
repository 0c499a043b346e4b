import { useMutation } from "@tanstack/react-query";
import { type ComponentProps, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Button } from "./Button";
import { ErrorNotice, Notice } from "./Notice";

interface DialogButtonProps extends Omit<ComponentProps<typeof Button>, "content"> {
  title: string;
  /** Rendered only while the dialog is open, so each opening starts afresh. */
  content(close: () => void): ReactNode;
}

/** A button that opens a modal dialog. The browser traps the focus and gives it back. */
export function DialogButton({ title, content, ...button }: DialogButtonProps) {
  const [open, setOpen] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => {
    if (open) dialog.current?.showModal();
  }, [open]);

  return (
    <>
      <Button {...button} aria-haspopup="dialog" onClick={() => setOpen(true)} />
      {open && (
        <dialog ref={dialog} className="dialog" aria-labelledby={titleId} onClose={() => setOpen(false)}>
          <h2 id={titleId}>{title}</h2>
          {content(() => dialog.current?.close())}
        </dialog>
      )}
    </>
  );
}

/** The end of a dialog: why its call failed, Cancel, and the button that makes the call. */
export function DialogActions({ error, close, children }: { error: Error | null; close(): void; children: ReactNode }) {
  return (
    <>
      <ErrorNotice error={error} />
      <div className="dialog-actions">
        <Button onClick={close}>Cancel</Button>
        {children}
      </div>
    </>
  );
}

/** What a dialog shows once its call has worked. */
export function DialogDone({ close, children }: { close(): void; children: ReactNode }) {
  return (
    <div className="form">
      <Notice tone="good">{children}</Notice>
      <div className="dialog-actions">
        <Button tone="primary" autoFocus onClick={close}>
          Done
        </Button>
      </div>
    </div>
  );
}

interface Confirmation {
  verb: string;
  consequence: string;
  run(): Promise<unknown>;
}

/** A button for something that cannot be undone. */
export function ConfirmButton({
  verb,
  consequence,
  run,
  ...button
}: Confirmation & Omit<DialogButtonProps, "content">) {
  return <DialogButton {...button} content={(close) => <Confirm {...{ verb, consequence, run, close }} />} />;
}

function Confirm({ verb, consequence, run, close }: Confirmation & { close(): void }) {
  const action = useMutation({ mutationFn: run, onSuccess: close });
  return (
    <div className="form">
      <p className="muted">{consequence}</p>
      <DialogActions error={action.error} close={close}>
        <Button tone="danger" busy={action.isPending} onClick={() => action.mutate()}>
          {verb}
        </Button>
      </DialogActions>
    </div>
  );
}

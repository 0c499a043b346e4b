import { useMutation } from "@tanstack/react-query";
import { type KeyboardEvent, useRef, useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { hasTouchScreen } from "../lib/device";
import { useFlash } from "../lib/useFlash";
import { Attach } from "../projects/Attach";
import { IconButton } from "../ui/Button";
import { Form } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import { isLive } from "./condition";

/** An ordinary text box, where autocorrect and input methods work. Sending from it never resizes the terminal. */
export function PromptBox({ instance }: { instance: Instance }) {
  const [text, setText] = useState("");
  const [note, flash] = useFlash();
  const send = useMutation({
    mutationFn: () => unwrap(api.POST("/api/instances/{id}/prompt", { ...byId(instance.id), body: { text } })),
    onSuccess({ delivery }) {
      setText("");
      if (delivery === "queued") flash("Queued. It will be sent as soon as the agent can take it.");
    },
  });
  const live = isLive(instance);
  const sendable = live && text.trim() !== "" && !send.isPending;
  const submit = () => sendable && send.mutate();

  const box = useRef<HTMLTextAreaElement>(null);
  const addPath = (path: string) => {
    setText((now) => `${now.replace(/\S$/, "$& ")}${path} `);
    box.current?.focus();
  };

  // A phone has no Shift-Enter, so there Enter makes a new line.
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing || hasTouchScreen()) return;
    event.preventDefault();
    submit();
  };

  return (
    <div className="prompt-slot">
      <Form className="prompt" onSubmit={submit}>
        <ErrorNotice error={send.error} />
        {note && <Notice tone="info">{note}</Notice>}
        <Attach instanceId={instance.id} onAttached={addPath} />
        <textarea
          ref={box}
          className="input"
          aria-label="Prompt"
          placeholder={live ? `Send to ${instance.agent_display_name}` : "Restart to send a prompt"}
          rows={1}
          disabled={!live}
          readOnly={send.isPending}
          value={text}
          onChange={(event) => {
            setText(event.target.value);
            send.reset();
          }}
          onKeyDown={sendOnEnter}
        />
        <IconButton type="submit" tone="primary" icon="send" label="Send" busy={!sendable} />
      </Form>
    </div>
  );
}

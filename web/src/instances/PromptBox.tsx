import { useMutation } from "@tanstack/react-query";
import { type KeyboardEvent, type MouseEvent, useRef, useState } from "react";
import { api, byId } from "../api/client";
import { unwrap } from "../api/problem";
import type { Instance } from "../api/types";
import { hasTouchScreen } from "../lib/device";
import { useFlash } from "../lib/useFlash";
import { Attach } from "../projects/Attach";
import { useShortcuts } from "../shortcuts/useShortcuts";
import { IconButton } from "../ui/Button";
import { Form } from "../ui/Form";
import { ErrorNotice, Notice } from "../ui/Notice";
import type { Heard } from "../voice/dictation";
import { PushToTalk } from "../voice/PushToTalk";
import { isLive } from "./condition";

/** Safari ends a composition before it reports the Enter that ended it, which then has only this code to show. */
const TAKEN_BY_INPUT_METHOD = 229;

/** Taking the focus would put a phone's keyboard away, and move the button from under the finger. */
const keepKeyboard = (event: MouseEvent) => event.preventDefault();

/** An ordinary text box, where autocorrect and input methods work. Sending from it never resizes the terminal. */
export function PromptBox({ instance }: { instance: Instance }) {
  const [text, setText] = useState("");
  const [note, flash] = useFlash();
  const send = useMutation({
    mutationFn: (text: string) =>
      unwrap(api.POST("/api/instances/{id}/prompt", { ...byId(instance.id), body: { text } })),
    onSuccess({ delivery }) {
      setText("");
      if (delivery === "queued") flash("Queued. It will be sent as soon as the agent can take it.");
    },
  });
  const live = isLive(instance);
  const sendable = live && text.trim() !== "" && !send.isPending;
  const submit = () => sendable && send.mutate(text);

  const box = useRef<HTMLTextAreaElement>(null);
  useShortcuts({ p: () => box.current?.focus() });
  const takeSpeech = ({ text: words, whole, failure }: Heard) => {
    if (failure) flash(failure);
    if (!words) return;
    const all = `${text.replace(/\S$/, "$& ")}${words}`;
    setText(all);
    // A shell would run what was misheard, with no gate to stop it.
    if (whole && instance.session_type !== "bare") send.mutate(all);
  };
  const addPath = (path: string) => {
    setText((now) => `${now.replace(/\S$/, "$& ")}${path} `);
    box.current?.focus();
  };

  // A phone has no Shift-Enter, so there Enter makes a new line.
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || hasTouchScreen()) return;
    if (event.nativeEvent.isComposing || event.keyCode === TAKEN_BY_INPUT_METHOD) return;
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
        <PushToTalk disabled={!live || send.isPending} onHeard={takeSpeech} />
        <IconButton type="submit" tone="primary" icon="send" label="Send" onMouseDown={keepKeyboard} busy={!sendable} />
      </Form>
    </div>
  );
}

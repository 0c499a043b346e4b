import "./voice.css";
import { type KeyboardEvent, type PointerEvent, useEffect, useRef, useState } from "react";
import { usePreference } from "../lib/preference";
import { Button, IconButton } from "../ui/Button";
import { DialogActions, DialogButton } from "../ui/Dialog";
import { canDictate, DICTATION_WARNING, type Heard, listen } from "./dictation";
import { DICTATE_PREFERENCE, hush } from "./speech";

const LABEL = "Hold to talk";
/** A finger wanders a little while it holds. Further than this from the button, letting go cancels. */
const CANCEL_BEYOND_PX = 48;

export function PushToTalk({ disabled, onHeard }: { disabled: boolean; onHeard(heard: Heard): void }) {
  const [allowed, allow] = usePreference(DICTATE_PREFERENCE, false);
  if (!canDictate()) return null;
  if (allowed) return <TalkButton disabled={disabled} onHeard={onHeard} />;
  return (
    <DialogButton
      tone="quiet"
      icon="microphone"
      className="button-icon"
      aria-label={LABEL}
      title="Turn on dictation?"
      disabled={disabled}
      content={(close) => (
        <div className="form">
          <p className="muted">{DICTATION_WARNING}</p>
          <p className="muted">Hold the microphone button while you speak, and let go to send.</p>
          <DialogActions error={null} close={close}>
            <Button tone="primary" onClick={() => allow(true)}>
              Turn on
            </Button>
          </DialogActions>
        </div>
      )}
    />
  );
}

function TalkButton({ disabled, onHeard }: Parameters<typeof PushToTalk>[0]) {
  const [words, setWords] = useState<string>();
  const listener = useRef<ReturnType<typeof listen>>(undefined);
  const deliver = useRef(onHeard);
  useEffect(() => {
    deliver.current = onHeard;
  });
  useEffect(() => () => listener.current?.cancel(), []);

  const begin = () => {
    if (listener.current || disabled) return;
    // The microphone would hear the agent.
    hush();
    setWords("");
    listener.current = listen(setWords, (heard) => {
      listener.current = undefined;
      setWords(undefined);
      deliver.current(heard);
    });
  };
  const cancel = () => listener.current?.cancel();
  const release = ({ currentTarget, clientX: x, clientY: y }: PointerEvent) => {
    const { left, right, top, bottom } = currentTarget.getBoundingClientRect();
    if (Math.max(left - x, x - right, top - y, y - bottom) > CANCEL_BEYOND_PX) cancel();
    else listener.current?.finish();
  };
  const isTalkKey = ({ key }: KeyboardEvent) => key === " " || key === "Enter";

  return (
    <>
      <IconButton
        icon="microphone"
        label={LABEL}
        className="button-icon talk"
        aria-pressed={words !== undefined}
        disabled={disabled}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          if (event.button === 0) begin();
        }}
        onPointerUp={release}
        onPointerCancel={cancel}
        onContextMenu={(event) => event.preventDefault()}
        onKeyDown={(event) => {
          if (event.key === "Escape" || event.key === "Tab") cancel();
          else if (isTalkKey(event) && !event.repeat) begin();
        }}
        onKeyUp={(event) => isTalkKey(event) && listener.current?.finish()}
      />
      {words !== undefined && (
        <div className="talk-words" role="status">
          <span className="wire-pulse" />
          {words || <span className="muted">Listening. Let go to send, or slide away to cancel.</span>}
        </div>
      )}
    </>
  );
}

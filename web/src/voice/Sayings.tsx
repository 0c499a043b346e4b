import "./voice.css";
import { useEffect, useState } from "react";
import type { Saying } from "../api/types";
import { preference } from "../lib/preference";
import { onSaying } from "../live/store";
import { Button, IconButton } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { canSpeak, contendForSpeech, hush, SPEAK_PREFERENCE, speak } from "./speech";

/** After the speech has ended, or in its place. */
const CAPTION_MS = 10_000;

type Caption = { saying: Saying; sound: "playing" | "over" | "blocked" };

/** Speaks what instances `say`, and shows it for those who cannot hear it. */
export function Sayings() {
  const [caption, setCaption] = useState<Caption>();
  useEffect(() => {
    const open = new AbortController();
    const isSpeaker = contendForSpeech(open.signal);
    // The first call only makes the browser load its voices.
    if (canSpeak()) speechSynthesis.getVoices();
    onSaying((saying) => {
      if (isSpeaker() && preference(SPEAK_PREFERENCE, true)) void play(saying, setCaption);
      else setCaption({ saying, sound: "over" });
    }, open.signal);
    return () => open.abort();
  }, []);
  useEffect(() => {
    if (!caption || caption.sound === "playing") return;
    const timer = setTimeout(() => setCaption(undefined), CAPTION_MS);
    return () => clearTimeout(timer);
  }, [caption]);

  const dismiss = () => {
    hush();
    setCaption(undefined);
  };
  return (
    <div aria-live="polite">
      {caption && (
        <aside className="saying" aria-label="Said aloud">
          <Icon name="speaker" />
          <p dir="auto">
            <strong>{caption.saying.instance_name}</strong> {caption.saying.text}
          </p>
          {caption.sound === "blocked" && canSpeak() && (
            <Button onClick={() => play(caption.saying, setCaption)}>Play</Button>
          )}
          <IconButton icon="close" label="Dismiss" onClick={dismiss} />
        </aside>
      )}
    </div>
  );
}

async function play(saying: Saying, show: (change: (now: Caption | undefined) => Caption | undefined) => void) {
  show(() => ({ saying, sound: "playing" }));
  const spoken = await speak(saying.text, saying.voice);
  show((now) => (now?.saying === saying ? { saying, sound: spoken ? "over" : "blocked" } : now));
}

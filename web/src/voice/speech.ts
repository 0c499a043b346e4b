import { preference } from "../lib/preference";
import { chooseVoice } from "./voices";

export const SPEAK_PREFERENCE = "voice.speak";
export const VOICE_PREFERENCE = "voice.name";
export const DICTATE_PREFERENCE = "voice.dictate";

/** Speech that is further behind than this is no longer news. Its caption still shows. */
const MOST_QUEUED = 5;
const SPEAKER_LOCK = "agentwire.speaker";

let queued = 0;

export const canSpeak = () => "speechSynthesis" in window;

/** Says the text after what is being said. Gives false if the browser did not. */
export function speak(text: string, projectVoice?: string | null): Promise<boolean> {
  if (!canSpeak() || queued >= MOST_QUEUED) return Promise.resolve(false);
  const utterance = new SpeechSynthesisUtterance(text);
  const names = [projectVoice ?? "", preference(VOICE_PREFERENCE, "")];
  const voice = chooseVoice(speechSynthesis.getVoices(), names, navigator.language);
  // Android goes by the language alone.
  if (voice) Object.assign(utterance, { voice, lang: voice.lang });
  queued++;
  return new Promise<boolean>((resolve) => {
    utterance.onend = () => resolve(true);
    utterance.onerror = ({ error }) => resolve(error === "canceled" || error === "interrupted");
    speechSynthesis.speak(utterance);
  }).finally(() => queued--);
}

export const hush = () => canSpeak() && speechSynthesis.cancel();

/**
 * Of several tabs, one speaks: the last that was used, since a browser lets only a tab that was used make a sound.
 * Returns a function that tells whether it is this one.
 */
export function contendForSpeech(signal: AbortSignal): () => boolean {
  // Plain HTTP has no locks.
  if (!navigator.locks) return () => true;
  const closed = new Promise((resolve) => signal.addEventListener("abort", resolve));
  let speaker = false;
  let waiting: AbortController | undefined;
  const hold = () => {
    speaker = true;
    return closed;
  };
  const contend = (steal: boolean) => {
    waiting?.abort();
    const mine = new AbortController();
    waiting = mine;
    navigator.locks.request(SPEAKER_LOCK, steal ? { steal } : { signal: mine.signal }, hold).catch(() => {
      if (mine.signal.aborted || signal.aborted) return;
      speaker = false;
      contend(false);
    });
  };
  contend(false);
  for (const use of ["pointerdown", "keydown"]) {
    addEventListener(use, () => speaker || contend(true), { capture: true, signal });
  }
  return () => speaker;
}

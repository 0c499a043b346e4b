/** The part of the browser's `SpeechRecognition` that is used here. */
interface Recognition {
  lang: string;
  continuous: boolean;
  interimResults: boolean;
  onresult(event: { results: ArrayLike<ArrayLike<{ transcript: string }>> }): void;
  onerror(event: { error: string }): void;
  onend(): void;
  start(): void;
  stop(): void;
  abort(): void;
}

const recognizer = (): (new () => Recognition) | undefined =>
  Reflect.get(window, "SpeechRecognition") ?? Reflect.get(window, "webkitSpeechRecognition");

export const canDictate = () => recognizer() !== undefined;

export const DICTATION_WARNING =
  "Your browser turns speech into text. Some browsers, Chrome and Edge among them, send the audio to their maker to do so. AgentWire gets only the text.";

const NO_MICROPHONE = "The browser may not use the microphone. Allow it in the settings of this site.";
const FAILURES: Record<string, string> = {
  "not-allowed": NO_MICROPHONE,
  "service-not-allowed": NO_MICROPHONE,
  "audio-capture": "No microphone was found.",
  network: "The browser could not reach its speech service.",
  "no-speech": "Nothing was heard. Hold the button while you speak.",
};

export interface Heard {
  text: string;
  /** The person ended it by letting go, and nothing went wrong. */
  whole: boolean;
  failure?: string;
}

/** Listens until `finish` or `cancel`, or until the browser gives up. */
export function listen(onWords: (text: string) => void, onEnd: (heard: Heard) => void) {
  const recognition = new (recognizer() as new () => Recognition)();
  const heard: Heard = { text: "", whole: false };
  let cancelled = false;
  Object.assign(recognition, { lang: navigator.language, continuous: true, interimResults: true });
  recognition.onresult = ({ results }) => {
    const phrases = Array.from(results, (result) => result[0]?.transcript.trim() ?? "");
    // Chrome on Android repeats all that came before in each phrase.
    heard.text = phrases.filter((phrase, at) => !phrases[at + 1]?.startsWith(phrase)).join(" ");
    onWords(heard.text);
  };
  recognition.onerror = ({ error }) => {
    heard.failure = FAILURES[error] ?? `Dictation failed: ${error}.`;
  };
  recognition.onend = () => {
    const failure = heard.failure ?? (heard.text ? undefined : FAILURES["no-speech"]);
    onEnd(cancelled ? { text: "", whole: false } : { text: heard.text, whole: heard.whole && !failure, failure });
  };
  recognition.start();
  return {
    finish() {
      heard.whole = true;
      recognition.stop();
    },
    cancel() {
      cancelled = true;
      recognition.abort();
    },
  };
}

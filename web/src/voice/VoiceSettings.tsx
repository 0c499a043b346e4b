import { useEffect, useState } from "react";
import { usePreference } from "../lib/preference";
import { Button } from "../ui/Button";
import { Choice, Select } from "../ui/Form";
import { Notice } from "../ui/Notice";
import { Section } from "../ui/Page";
import { canDictate, DICTATION_WARNING } from "./dictation";
import { canSpeak, DICTATE_PREFERENCE, SPEAK_PREFERENCE, speak, VOICE_PREFERENCE } from "./speech";

function useVoices() {
  const [voices, setVoices] = useState(() => speechSynthesis.getVoices());
  useEffect(() => {
    const listening = new AbortController();
    speechSynthesis.addEventListener("voiceschanged", () => setVoices(speechSynthesis.getVoices()), listening);
    return () => listening.abort();
  }, []);
  return voices;
}

export function VoiceSettings() {
  const [dictates, setDictates] = usePreference(DICTATE_PREFERENCE, false);
  const about = (
    <>
      For this browser. An agent speaks by running <code>say</code>, and a caption always shows.
    </>
  );
  return (
    <>
      <Section title="Speech" about={about}>
        <div className="form padded">
          {canSpeak() ? <Speech /> : <Notice tone="info">This browser cannot speak.</Notice>}
        </div>
      </Section>
      <Section title="Dictation" about="For this browser. Hold the microphone beside a prompt, and let go to send.">
        <div className="form padded">
          {canDictate() ? (
            <Choice
              label="Let me dictate prompts"
              hint={DICTATION_WARNING}
              checked={dictates}
              onChange={({ target }) => setDictates(target.checked)}
            />
          ) : (
            <Notice tone="info">This browser has no speech recognition. Your keyboard’s own dictation works.</Notice>
          )}
        </div>
      </Section>
    </>
  );
}

function Speech() {
  const [speaks, setSpeaks] = usePreference(SPEAK_PREFERENCE, true);
  const [voice, setVoice] = usePreference(VOICE_PREFERENCE, "");
  const [failed, setFailed] = useState(false);
  return (
    <>
      <Choice label="Speak what my agents say" checked={speaks} onChange={({ target }) => setSpeaks(target.checked)} />
      <Select
        label="Voice"
        hint="Used unless a project names a voice that this browser has. An online voice sends the text to its maker."
        value={voice}
        onChange={({ target }) => setVoice(target.value)}
      >
        <option value="">Automatic</option>
        {useVoices().map(({ name, lang, localService }) => (
          <option key={`${name} ${lang}`} value={name}>
            {`${name} (${lang}${localService ? "" : ", online"})`}
          </option>
        ))}
      </Select>
      {failed && <Notice tone="warning">The browser did not speak. This device may have no voice installed.</Notice>}
      <div>
        <Button icon="speaker" onClick={async () => setFailed(!(await speak("The tests pass. Shall I push?")))}>
          Play a sample
        </Button>
      </div>
    </>
  );
}

type Voice = Pick<SpeechSynthesisVoice, "name" | "lang" | "localService" | "default">;

const plain = (text: string) => text.trim().toLowerCase().replaceAll("_", "-");

function named<Known extends Voice>(voices: Known[], name: string): Known | undefined {
  const wanted = plain(name);
  if (wanted === "" || wanted === "default") return undefined;
  return (
    voices.find((voice) => plain(voice.name) === wanted) ??
    voices.find((voice) => `${plain(voice.lang)}-`.startsWith(`${wanted}-`)) ??
    voices.find((voice) => plain(voice.name).includes(wanted))
  );
}

/**
 * The first of `names` that this browser has, as a name, a language or a part of a name; else one for `language`.
 * Voices on the device come first, since the others send the text away.
 */
export function chooseVoice<Known extends Voice>(voices: Known[], names: string[], language: string) {
  const rank = (voice: Voice) => Number(voice.localService) * 2 + Number(voice.default);
  const ranked = voices.toSorted((a, b) => rank(b) - rank(a));
  const local = ranked.filter(({ localService }) => localService);
  const asked = names.map((name) => named(ranked, name)).find(Boolean);
  return asked ?? named(local, language) ?? named(local, language.split("-")[0] ?? "");
}

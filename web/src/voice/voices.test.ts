import { expect, test } from "vitest";
import { chooseVoice } from "./voices";

const voice = (name: string, lang: string, localService = true) => ({ name, lang, localService, default: false });
const VOICES = [
  voice("Online English", "en-US", false),
  voice("System Alto", "en_US"),
  voice("System Bass", "en-GB"),
  voice("System Tenor", "de-DE"),
];

test.each([
  [["system bass", "System Alto"], "System Bass"],
  [["tenor"], "System Tenor"],
  [["de"], "System Tenor"],
  [["en-US"], "System Alto"],
  [["Online English"], "Online English"],
  [["missing", "System Bass"], "System Bass"],
  [["default", ""], "System Alto"],
])("%j is spoken by %s", (names, name) => {
  expect(chooseVoice(VOICES, names, "en-AU")?.name).toBe(name);
});

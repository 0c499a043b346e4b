import { webAddress } from "../terminal/links";

const URL_CHARACTERS = String.raw`[\w\-.~:/?#\[\]@!$&'()*+,;=%]+`;
const ADDRESS = new RegExp(`https?://${URL_CHARACTERS}`, "g");
const ONLY_A_PIECE = new RegExp(`^ *${URL_CHARACTERS}$`);
/** The lines of a box that a program draws around its text. */
const FRAME = /[\u2500-\u259f]/g;
const SENTENCE_END = /[.,;:!?')\]]+$/;

/** The web addresses in a terminal's text, each once, and whole even where the program broke it over lines. */
export function addressesIn(text: string): string[] {
  const lines = text.split("\n").map((line) => line.replace(FRAME, " ").trimEnd());
  const found = lines.flatMap((line, row) =>
    Array.from(line.matchAll(ADDRESS), ({ 0: start, index }) => {
      const rest = index + start.length === line.length ? continuation(start, line.length, lines.slice(row + 1)) : "";
      return webAddress((start + rest).replace(SENTENCE_END, ""));
    }),
  );
  const addresses = [...new Set(found)].filter((address) => address !== undefined);
  // A repaint can leave the start of an address in the history.
  return addresses.filter((address) => !addresses.some((other) => other !== address && other.startsWith(address)));
}

/** A broken address fills each of its lines but the last to the same width. */
function continuation(start: string, width: number, below: string[]): string {
  const pieces: string[] = [];
  for (const line of below) {
    if (!ONLY_A_PIECE.test(line) || line.length > width || /^ *https?:\/\//.test(line)) break;
    pieces.push(line.trim());
    if (line.length < width) break;
  }
  // One short word under an address with no query is more likely a code to type.
  return pieces.length > 1 || `${start}${pieces[0]}`.includes("?") ? pieces.join("") : "";
}

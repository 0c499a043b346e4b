import headless, { type IBuffer, type IBufferCell, type Terminal } from "@xterm/headless";
import { useServerWidths } from "../../web/src/terminal/unicode.ts";

/** The history that a snapshot must bring. */
const HISTORY_ROWS = 2000;

/** What xterm.js knows but does not publish. */
interface Attributes extends IBufferCell {
  extended: { urlId: number };
  hasExtendedAttrs(): number;
  getUnderlineStyle(): number;
  getUnderlineColor(): number;
}

interface BufferInternals {
  scrollTop: number;
  scrollBottom: number;
  tabs: Record<number, boolean>;
}

interface Core {
  writeSync(data: Uint8Array | string): void;
  buffers: { normal: BufferInternals; alt: BufferInternals };
  coreService: { isCursorHidden: boolean; decPrivateModes: object };
  coreMouseService: { activeEncoding: string };
  _inputHandler: { _curAttrData: Attributes };
  _oscLinkService: { registerLink(link: { uri: string }): number };
}

/** xterm.js, set up as in the portal, and everything about it that a viewer could notice. */
export class Picture {
  /** What it has sent back by itself. */
  replies = "";
  #title = "";
  readonly #terminal: Terminal;
  readonly #core: Core;
  /** xterm.js itself forgets a link when the row that it began on is cleared. */
  readonly #links = new Map<number, string>();

  constructor(cols: number, rows: number) {
    const options = { cols, rows, scrollback: HISTORY_ROWS, allowProposedApi: true, logLevel: "off" } as const;
    this.#terminal = new headless.Terminal(options);
    this.#core = (this.#terminal as unknown as { _core: Core })._core;
    useServerWidths(this.#terminal);
    this.#core._oscLinkService.registerLink = ({ uri }) => this.#links.set(this.#links.size + 1, uri).size;
    this.#terminal.onTitleChange((title) => {
      this.#title = title;
    });
    this.#terminal.onData((reply) => {
      this.replies += reply;
    });
  }

  write(data: Uint8Array | string): void {
    this.#core.writeSync(data);
  }

  /** One fact on each line, so that two pictures can be compared line by line. */
  describe(): string[] {
    const { buffer, modes, options } = this.#terminal;
    const { buffers, coreService, coreMouseService, _inputHandler } = this.#core;
    return [
      `screen ${buffer.active.type}, cursor at ${buffer.active.cursorX},${buffer.active.cursorY}`,
      `modes ${JSON.stringify({ ...modes, ...coreService.decPrivateModes })}`,
      `cursor hidden ${coreService.isCursorHidden}, blinking ${options.cursorBlink}`,
      `newline ${options.convertEol}, mouse encoding ${coreMouseService.activeEncoding}`,
      `pen ${this.#style(_inputHandler._curAttrData)}`,
      `title ${this.#title}`,
      ...this.#screen(buffer.normal, buffers.normal),
      ...(buffer.active.type === "alternate" ? this.#screen(buffer.alternate, buffers.alt) : []),
    ];
  }

  #screen(buffer: IBuffer, { scrollTop, scrollBottom, tabs }: BufferInternals): string[] {
    const stops = Object.keys(tabs).filter((column) => Number(column) < this.#terminal.cols);
    const facts = [`${buffer.type}: ${buffer.length} rows, margins ${scrollTop}-${scrollBottom}, tabs ${stops}`];
    const cell = buffer.getNullCell() as Attributes;
    for (let y = 0; y < buffer.length; y++) {
      const line = buffer.getLine(y);
      // The oldest row of a history can only have wrapped from a row that is gone.
      const wrapped = line?.isWrapped && (y > 0 || buffer.baseY === 0);
      let [row, style] = [`${buffer.type} row ${y}${wrapped ? " wrapped" : ""}: `, ""];
      for (let x = 0; x < this.#terminal.cols; x++) {
        line?.getCell(x, cell);
        const next = this.#style(cell);
        if (next !== style) row += `«${next}»`;
        style = next;
        // A cell that was never written looks like a space.
        row += cell.getWidth() === 0 ? "›" : cell.getChars() || " ";
      }
      facts.push(row);
    }
    return facts;
  }

  #style(it: Attributes): string {
    if (it.isAttributeDefault()) return "";
    const flags = [it.isBold(), it.isDim(), it.isItalic(), it.isBlink(), it.isInverse(), it.isInvisible()];
    flags.push(it.isStrikethrough(), it.isOverline());
    const colors = [it.getFgColorMode() >> 24, it.getFgColor(), it.getBgColorMode() >> 24, it.getBgColor()];
    const link = it.hasExtendedAttrs() ? this.#links.get(it.extended.urlId) : undefined;
    // After SGR 59 the colour has every bit set, which the renderers take for the default.
    const color = it.getUnderlineColor() === 0xffffff ? it.getFgColor() : it.getUnderlineColor();
    const underline = it.isUnderline() ? `${it.getUnderlineStyle()}:${color}` : "";
    return `${flags.map((flag) => Number(flag !== 0)).join("")} ${colors} ${underline} ${link ?? ""}`;
  }
}

/** The first fact in which two descriptions differ. */
export function difference(expected: string[], actual: string[]): string | undefined {
  const index = expected.findIndex((fact, at) => fact !== actual[at]);
  return index < 0 ? undefined : `expected ${expected[index]}\n     got ${actual[index]}`;
}

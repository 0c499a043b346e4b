import "@xterm/xterm/css/xterm.css";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { WebglAddon } from "@xterm/addon-webgl";
import { type ITheme, Terminal } from "@xterm/xterm";
import { FONT_SIZE } from "./fit";
import { openLink, webAddress } from "./links";
import { useServerWidths as applyServerWidths } from "./unicode";

const FONT_FAMILY = '"JetBrains Mono Variable", ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace';
/** More than a snapshot brings, so a tab that stays open can look further back. */
const SCROLLBACK_LINES = 10_000;

/** Dark in both themes: all viewers share one program, which picks its colours for one background. */
const THEME: ITheme = {
  background: "#0b1210",
  foreground: "#dbe5e0",
  cursor: "#ffa45c",
  cursorAccent: "#0b1210",
  selectionBackground: "#2c574c",
  black: "#26332f",
  red: "#f2837a",
  green: "#6fd3a2",
  yellow: "#e9c46a",
  blue: "#7cb4f5",
  magenta: "#cf9df0",
  cyan: "#68cfd6",
  white: "#c5d1cc",
  brightBlack: "#7d8f88",
  brightRed: "#ffa69e",
  brightGreen: "#97e8bf",
  brightYellow: "#f7db93",
  brightBlue: "#a5ceff",
  brightMagenta: "#e2bdfa",
  brightCyan: "#96e5ea",
  brightWhite: "#f6faf8",
};

/** xterm.js measures a cell once, so the font has to be there first. Without it the next font does. */
export const fontLoaded = Promise.allSettled([document.fonts.load(`${FONT_SIZE}px ${FONT_FAMILY}`)]);

export interface XtermEvents {
  /** Where the link under the pointer really leads, which an OSC 8 link's text need not say. */
  onLinkHover(address: string | undefined): void;
  /** The cell size may differ now. */
  onRendererChange(): void;
}

/** It answers no queries, because the runner takes them out of the stream. */
export function openXterm(host: HTMLElement, { onLinkHover, onRendererChange }: XtermEvents): Terminal {
  const hovering = {
    hover: (_: MouseEvent, uri: string) => onLinkHover(webAddress(uri)),
    leave: () => onLinkHover(undefined),
  };
  const activate = (_: MouseEvent, uri: string) => openLink(uri);
  const terminal = new Terminal({
    allowProposedApi: true,
    fontFamily: FONT_FAMILY,
    fontSize: FONT_SIZE,
    linkHandler: { activate, ...hovering },
    macOptionClickForcesSelection: true,
    scrollback: SCROLLBACK_LINES,
    theme: THEME,
  });
  applyServerWidths(terminal);
  terminal.loadAddon(new WebLinksAddon(activate, hovering));
  terminal.open(host);
  preferWebgl(terminal, onRendererChange);
  return terminal;
}

function preferWebgl(terminal: Terminal, onFallback: () => void) {
  try {
    const webgl = new WebglAddon();
    webgl.onContextLoss(() => {
      webgl.dispose();
      onFallback();
    });
    terminal.loadAddon(webgl);
  } catch {
    // This browser has no WebGL 2, and xterm.js goes on drawing with the DOM.
  }
}

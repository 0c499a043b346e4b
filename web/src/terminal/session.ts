import { SearchAddon } from "@xterm/addon-search";
import type { Terminal } from "@xterm/xterm";
import { checkLogin } from "../api/client";
import { socketUrl } from "../api/urls";
import { hasTouchScreen } from "../lib/device";
import { fitToPane, showCursor } from "./fit";
import { classifyInput, harmlessPaste, type Shortcut, shortcutOf } from "./input";
import { type BarKey, sequenceOf, withCtrl } from "./keys";
import { type Size, sameSize, TerminalLink, type TerminalStatus } from "./link";
import { followTouch } from "./touch";
import { openXterm } from "./xterm";

/** Each new size makes the program repaint, so a dragged window edge has to settle first. */
const RESIZE_SETTLE_MS = 100;

export interface Sizes {
  /** The program's. */
  shared: Size;
  /** What would fill this viewer's pane. */
  own: Size;
}

export interface SessionEvents {
  onStatus(status: TerminalStatus): void;
  onSizes(sizes: Sizes): void;
  onLinkHover(address: string | undefined): void;
  /** The key bar's Ctrl is held, or has been let go. */
  onCtrl(held: boolean): void;
  onTouchSelection(): void;
  onShortcut(shortcut: Exclude<Shortcut, "paste">): void;
}

/** Joins xterm.js to an instance's socket. Terminal bytes never pass through React. */
export class TerminalSession {
  readonly search = new SearchAddon();
  readonly link: TerminalLink;
  readonly #terminal: Terminal;
  readonly #pane: HTMLElement;
  readonly #events: SessionEvents;
  readonly #open = new AbortController();
  #ownSize: Size;
  #ctrl = false;
  /** The tallest that the pane has been at this width. */
  #room = { width: 0, height: 0 };

  constructor(pane: HTMLElement, instanceId: string, events: SessionEvents) {
    this.#pane = pane;
    this.#events = events;
    const terminal = openXterm(pane, { onLinkHover: events.onLinkHover, onRendererChange: () => this.#refit(true) });
    this.#terminal = terminal;
    terminal.loadAddon(this.search);
    this.#ownSize = fitToPane(terminal, pane, this.#height());
    this.link = new TerminalLink(this.#ownSize, {
      url: socketUrl(`/api/instances/${instanceId}/terminal`),
      write: (bytes, parsed) => terminal.write(bytes, parsed),
      resize: ({ cols, rows }) => {
        terminal.resize(cols, rows);
        this.#refit();
      },
      onStatus: events.onStatus,
      onLost: checkLogin,
    });
    this.#forwardInput();
    this.#followPane();
    followTouch(terminal, pane, events.onTouchSelection, this.#open.signal);
    terminal.onCursorMove(
      () => hasTouchScreen() && pane.contains(document.activeElement) && showCursor(terminal, pane),
    );
  }

  focus() {
    this.#terminal.focus();
  }

  setReadOnly(readOnly: boolean) {
    this.#terminal.options.disableStdin = readOnly;
  }

  selection(): string {
    return this.#terminal.getSelection();
  }

  /** The rows in view, for when nothing is selected. */
  visibleText(): string {
    const { buffer, rows } = this.#terminal;
    const line = (row: number) => buffer.active.getLine(buffer.active.viewportY + row)?.translateToString(true);
    return Array.from({ length: rows }, (_, row) => line(row))
      .join("\n")
      .trimEnd();
  }

  paste(text: string) {
    this.#terminal.paste(harmlessPaste(text));
  }

  press(key: BarKey) {
    const modes = { ctrl: this.#ctrl, applicationCursor: this.#terminal.modes.applicationCursorKeysMode };
    this.#terminal.input(sequenceOf(key, modes));
  }

  /** The letter that goes with it comes from the phone's keyboard, so this raises it. */
  toggleCtrl() {
    this.#holdCtrl(!this.#ctrl);
    if (this.#ctrl) this.focus();
  }

  close() {
    this.#open.abort();
    this.link.close();
    this.#terminal.dispose();
  }

  #holdCtrl(held: boolean) {
    this.#ctrl = held;
    this.#events.onCtrl(held);
  }

  /** On a touch screen, what makes the pane shorter is the keyboard. The program must not hear of that. */
  #height(): number {
    const { offsetWidth: width, offsetHeight: height } = this.#pane;
    const isCovered = hasTouchScreen() && width === this.#room.width && height < this.#room.height;
    if (!isCovered) this.#room = { width, height };
    return this.#room.height;
  }

  #forwardInput() {
    const encoder = new TextEncoder();
    this.#terminal.onData((typed) => {
      const data = this.#ctrl ? withCtrl(typed) : typed;
      if (this.#ctrl && classifyInput(typed) === "typing") this.#holdCtrl(false);
      this.#forward(data, encoder.encode(data));
    });
    this.#terminal.onBinary((data) =>
      this.#forward(
        data,
        Uint8Array.from(data, (byte) => byte.charCodeAt(0)),
      ),
    );

    this.#terminal.attachCustomKeyEventHandler((event) => {
      const shortcut = shortcutOf(event);
      // Left alone, the paste keys make the browser send a paste event, which needs no permission.
      if (shortcut && shortcut !== "paste" && event.type === "keydown") {
        event.preventDefault();
        this.#events.onShortcut(shortcut);
      }
      return !shortcut;
    });

    const paste = (event: ClipboardEvent) => {
      event.preventDefault();
      event.stopPropagation();
      this.paste(event.clipboardData?.getData("text/plain") ?? "");
    };
    this.#pane.addEventListener("paste", paste, { capture: true, signal: this.#open.signal });
  }

  #forward(data: string, bytes: Uint8Array) {
    const kind = classifyInput(data);
    if (kind === "typing") this.link.type(bytes);
    // Someone who only watches, at another's size, should not stir the program by passing over it.
    else if (kind === "pointing" || sameSize(this.#terminal, this.#ownSize)) this.link.report(bytes);
  }

  #followPane() {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const observer = new ResizeObserver(() => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#refit(), RESIZE_SETTLE_MS);
    });
    observer.observe(this.#pane, { box: "border-box" });
    this.#open.signal.addEventListener("abort", () => observer.disconnect());
  }

  #refit(cellsChanged = false) {
    if (this.#open.signal.aborted) return;
    const { cols, rows } = this.#terminal;
    const { width, height } = this.#room;
    const fitting = fitToPane(this.#terminal, this.#pane, this.#height());
    // Cells are rounded, so measuring the same room again could differ by a column.
    if (cellsChanged || width !== this.#room.width || height !== this.#room.height) this.#ownSize = fitting;
    this.link.setOwnSize(this.#ownSize);
    this.#events.onSizes({ shared: { cols, rows }, own: this.#ownSize });
  }
}

import "./terminal.css";
import { use, useEffect, useEffectEvent, useRef, useState } from "react";
import { flushSync } from "react-dom";
import type { Instance } from "../api/types";
import { isLive, takesInput } from "../instances/condition";
import { copyText } from "../lib/clipboard";
import { hasTouchScreen, isApple } from "../lib/device";
import { useFlash } from "../lib/useFlash";
import { Button, IconButton } from "../ui/Button";
import { KeyBar } from "./KeyBar";
import { DETACHED, sameSize } from "./link";
import { SearchBar } from "./SearchBar";
import { type SessionEvents, type Sizes, TerminalSession } from "./session";
import { LinkBadge, LinkNotice, Viewers } from "./status";
import { fontLoaded } from "./xterm";

const CHORD = isApple() ? "⌘" : "Ctrl+Shift+";

interface TerminalViewProps {
  instance: Instance;
  /** The terminal takes Tab, so it has a shortcut that gives the keyboard back. */
  onLeave(): void;
}

export default function TerminalView({ instance, onLeave }: TerminalViewProps) {
  use(fontLoaded);
  const [instanceId, live] = [instance.id, isLive(instance)];
  const types = takesInput(instance);
  const [ctrl, onCtrl] = useState(false);
  const pane = useRef<HTMLDivElement>(null);
  const searchInput = useRef<HTMLInputElement>(null);
  const [session, setSession] = useState<TerminalSession>();
  const [status, onStatus] = useState(DETACHED);
  const [sizes, onSizes] = useState<Sizes>();
  const [hoveredLink, onLinkHover] = useState<string>();
  const [searching, setSearching] = useState(false);
  const [note, flash] = useFlash();

  const openSearch = () => {
    flushSync(() => setSearching(true));
    searchInput.current?.focus();
    searchInput.current?.select();
  };
  const closeSearch = () => {
    setSearching(false);
    session?.focus();
  };
  const copy = async () => {
    const selection = session?.selection();
    const copied = await copyText(selection || (session?.visibleText() ?? ""));
    flash(copied ? `Copied the ${selection ? "selection" : "screen"}` : "The browser refused to copy");
  };
  const paste = async () => {
    try {
      session?.paste(await navigator.clipboard.readText());
      session?.focus();
    } catch {
      flash(`The browser refused. Press ${CHORD}V, or paste in the box below.`);
    }
  };
  const onShortcut = useEffectEvent<SessionEvents["onShortcut"]>((name) =>
    ({ copy, search: openSearch, leave: onLeave })[name](),
  );

  const onTouchSelection = useEffectEvent(() => flash("Selected. The copy button takes it."));

  useEffect(() => {
    const opened = new TerminalSession(pane.current as HTMLElement, instanceId, {
      onStatus,
      onSizes,
      onLinkHover,
      onCtrl,
      onTouchSelection: () => onTouchSelection(),
      onShortcut: (name) => onShortcut(name),
    });
    // On a phone, focus would raise the keyboard over half of the screen.
    // Nor may a terminal that arrives late take the keys from someone who is using them.
    const inUse = document.activeElement?.matches("input, textarea, select, .card *, [role=tab]:focus-visible");
    if (!hasTouchScreen() && !inUse) opened.focus();
    setSession(opened);
    return () => opened.close();
  }, [instanceId]);
  useEffect(() => session?.link.setLive(live), [session, live]);

  useEffect(() => session?.setReadOnly(!types), [session, types]);

  const misfit = types && sizes && status.link === "open" && !status.exit && !sameSize(sizes.shared, sizes.own);
  return (
    <section className="terminal-view always-dark" aria-label="Terminal">
      <div className="terminal-screen">
        <div className="terminal-pane" ref={pane} />
        <LinkNotice status={status} />
        {searching && session && <SearchBar ref={searchInput} search={session.search} onClose={closeSearch} />}
        <div className="terminal-note" aria-live="polite">
          {note ?? hoveredLink}
        </div>
      </div>
      <div className="terminal-bar">
        <LinkBadge status={status} />
        {!types && <span className="tag">view only</span>}
        <Viewers viewers={status.viewers} />
        <span className="terminal-hint">Ctrl+F6 leaves the terminal</span>
        {sizes && <span className="terminal-size">{`${sizes.shared.cols}×${sizes.shared.rows}`}</span>}
        {misfit && (
          <Button
            tone="quiet"
            icon="fit"
            onClick={() => {
              session?.link.takeSize();
              if (!hasTouchScreen()) session?.focus();
            }}
          >
            <span>
              Fit <span className="wide-only">to my screen</span>
            </span>
          </Button>
        )}
        <IconButton icon="search" label={`Find (${CHORD}F)`} onClick={openSearch} />
        <IconButton icon="copy" label={`Copy (${CHORD}C)`} onClick={copy} />
        {types && <IconButton icon="paste" label={`Paste (${CHORD}V)`} onClick={paste} />}
      </div>
      {hasTouchScreen() && takesInput(instance) && <KeyBar session={session} ctrl={ctrl} />}
    </section>
  );
}

import type { ISearchOptions, ISearchResultChangeEvent, SearchAddon } from "@xterm/addon-search";
import { type KeyboardEvent, type Ref, useEffect, useState } from "react";
import { IconButton } from "../ui/Button";
import { VERBATIM } from "../ui/Form";

const OPTIONS: ISearchOptions = {
  decorations: {
    matchBackground: "#5c4520",
    matchOverviewRuler: "#5c4520",
    activeMatchBorder: "#ffa45c",
    activeMatchColorOverviewRuler: "#ffa45c",
  },
};

function tally({ resultIndex, resultCount }: ISearchResultChangeEvent): string {
  if (resultCount === 0) return "No match";
  // The addon stops counting at its highlight limit, and then has no index.
  return resultIndex < 0 ? `${resultCount}+` : `${resultIndex + 1} of ${resultCount}`;
}

export function SearchBar({
  search,
  onClose,
  ref,
}: {
  search: SearchAddon;
  onClose(): void;
  ref: Ref<HTMLInputElement>;
}) {
  const [text, setText] = useState("");
  const [results, setResults] = useState<ISearchResultChangeEvent>();
  useEffect(() => {
    const subscription = search.onDidChangeResults(setResults);
    return () => {
      subscription.dispose();
      search.clearDecorations();
    };
  }, [search]);

  // The newest output is at the bottom, so searching goes upwards.
  const older = () => search.findPrevious(text, OPTIONS);
  const newer = () => search.findNext(text, OPTIONS);
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter") (event.shiftKey ? newer : older)();
    if (event.key === "Escape") onClose();
  };

  return (
    <search className="terminal-search">
      <input
        ref={ref}
        className="input"
        aria-label="Find in the terminal"
        placeholder="Find"
        {...VERBATIM}
        value={text}
        onKeyDown={onKeyDown}
        onChange={({ target }) => {
          setText(target.value);
          search.findPrevious(target.value, OPTIONS);
        }}
      />
      <output>{text && results && tally(results)}</output>
      <IconButton icon="up" label="Older match" onClick={older} />
      <IconButton icon="down" label="Newer match" onClick={newer} />
      <IconButton icon="close" label="Close search" onClick={onClose} />
    </search>
  );
}

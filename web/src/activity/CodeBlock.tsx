import { useEffect, useState } from "react";
import { Revealed } from "../approvals/ExactText";
import { hasHidden } from "../approvals/text";
import { copyText } from "../lib/clipboard";
import { useFlash } from "../lib/useFlash";
import type { Token } from "../review/highlight";
import { IconButton } from "../ui/Button";

/** People run what they copy from here, so hidden characters are shown, at the price of the colours. */
export function CodeBlock({ text, language }: { text: string; language: string }) {
  const [copied, flash] = useFlash();
  const [coloured, setColoured] = useState<{ text: string; rows: Token[][] | undefined }>();
  const [block, setBlock] = useState<HTMLElement | null>(null);
  useEffect(() => {
    if (!block || !language || hasHidden(text)) return;
    // A long conversation has many blocks that nobody scrolls to.
    const observer = new IntersectionObserver((entries) => {
      if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
      observer.disconnect();
      import("../review/highlight").then(
        ({ highlightCode }) => setColoured({ text, rows: highlightCode(language, text) }),
        () => {
          // Offline, the code stays plain.
        },
      );
    });
    observer.observe(block);
    return () => observer.disconnect();
  }, [block, text, language]);

  const tokens = coloured?.text === text && coloured.rows?.flatMap((row): Token[] => [...row, { text: "\n" }]);
  return (
    <div className="code-block" ref={setBlock}>
      <pre className="coloured">
        {tokens ? (
          tokens.map(({ text, className }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text never change places.
            <span key={index} className={className}>
              {text}
            </span>
          ))
        ) : (
          <Revealed text={text} />
        )}
      </pre>
      <IconButton
        icon={copied === "Copied" ? "check" : "copy"}
        label={copied ?? "Copy the code"}
        onClick={async () => flash((await copyText(text)) ? "Copied" : "The browser refused to copy")}
      />
    </div>
  );
}

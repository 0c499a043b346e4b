import "./markdown.css";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { webAddress } from "../terminal/links";
import { CodeBlock } from "./CodeBlock";

/** Some texts take the parser quadratic time. A longer message is shown as it was written. */
const LONGEST_PARSED = 20_000;
/** Deeper quotes and lists are not prose, and would exhaust the stack. */
const DEEPEST = 24;
/** A message sits under the page's own headings. */
const HEADING_OFFSET = 2;

const decoded = (text: string) =>
  text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );

/** Only web addresses become links. */
function link(href: string, children: ReactNode) {
  const address = webAddress(decoded(href));
  if (!address) return children;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

// biome-ignore lint/suspicious/noArrayIndexKey: the parts of one message never change places.
const inOrder = (nodes: ReactNode[]) => nodes.map((node, index) => <Fragment key={index}>{node}</Fragment>);

const all = (tokens: Token[], depth: number) => inOrder(tokens.map((token) => one(token as MarkedToken, depth + 1)));

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (cells: Tokens.TableCell[], Cell: "th" | "td") => (
    <tr>
      {inOrder(cells.map(({ align, tokens }) => createElement(Cell, { "data-align": align }, all(tokens, depth))))}
    </tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <div className="markdown-table" tabIndex={0}>
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{inOrder(rows.map((cells) => row(cells, "td")))}</tbody>
      </table>
    </div>
  );
}

function one(token: MarkedToken, depth: number): ReactNode {
  if (depth > DEEPEST) return token.raw;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens, depth) : decoded(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens, depth)}</p>;
    case "heading":
      return createElement(`h${Math.min(token.depth + HEADING_OFFSET, 6)}`, null, all(token.tokens, depth));
    case "strong":
    case "em":
    case "del":
    case "blockquote":
      return createElement(token.type, null, all(token.tokens, depth));
    case "br":
    case "hr":
      return createElement(token.type);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <CodeBlock text={token.text} language={token.lang?.split(/\s/)[0] ?? ""} />;
    case "list":
      return createElement(
        token.ordered ? "ol" : "ul",
        { start: token.start === "" ? null : token.start },
        all(token.items, depth),
      );
    case "list_item":
      return <li data-task={token.task || undefined}>{all(token.tokens, depth)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return table(token, depth);
    case "link":
      return link(token.href, all(token.tokens, depth));
    case "image":
      // Fetching it would tell its host what the agent put in the address.
      return link(token.href, `[Image: ${token.text || token.href}]`);
    default:
      return token.block ? <p className="entry-text">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function parse(text: string): Token[] | undefined {
  try {
    return text.length > LONGEST_PARSED ? undefined : Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    return undefined;
  }
}

/** An agent's Markdown, built as elements and never as HTML. Any HTML in it is shown as text. */
export const Markdown = memo(({ text }: { text: string }) => {
  const tokens = parse(text);
  return (
    <div className="markdown" dir="auto">
      {tokens ? all(tokens, 0) : <p className="entry-text">{text}</p>}
    </div>
  );
});

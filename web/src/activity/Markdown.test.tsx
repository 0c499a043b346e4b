import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./Markdown";

const html = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

test("lists, tasks, tables and code become elements", () => {
  expect(html("3. a\n4. *b*")).toContain('<ol start="3"><li>a</li><li><em>b</em></li></ol>');
  expect(html("- [x] done")).toContain(">☑ done</li>");
  expect(html("| a |\n|--:|\n| `<b>` |")).toContain('<td data-align="right"><code>&lt;b&gt;</code></td>');
});

test("no mix of hostile pieces makes an element or a link that could act", () => {
  const pieces = [
    ...["<script>", "</script>", "<img src=x onerror=y>", "<a href='//x'>", "<!--", "<style>", "<javascript:y>"],
    ...["[", "![", "](", ")", "]: ", "javascript:y", "data:text/html,x", "//x", "/api/me", "https://x/", '"'],
    ...["\n", "\n\n", "> ", "- ", "`", "```", "**", "|", "\\", "# ", " ", "a"],
  ];
  let seed = 7;
  const pick = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return pieces[seed % pieces.length];
  };
  let links = 0;
  for (let run = 0; run < 2000; run++) {
    const text = Array.from({ length: 12 }, pick).join("");
    for (const [tag] of html(text).matchAll(/<\w[^>]*>/g)) {
      expect(tag, text).toMatch(
        /^<(div|p|h\d|ul|ol|li|em|strong|del|br|hr|code|pre|span|blockquote|a|button|svg|path|t[a-z]+)\b/,
      );
      if (!tag.startsWith("<a ")) continue;
      expect(tag, text).toMatch(/^<a href="https?:\/\//);
      links++;
    }
  }
  expect(links).toBeGreaterThan(100);
});

test("endless nesting and very long messages are shown as text", () => {
  expect(html(`${">".repeat(10_000)} deep`)).toContain("deep");
  expect(html("**a** ".repeat(5000))).not.toContain("<strong>");
});

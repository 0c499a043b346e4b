import { expect, test } from "vitest";
import { classifyInput, harmlessPaste, shortcutOf } from "./input";
import { webAddress } from "./links";

test.each([
  ["a", "typing"],
  ["\x03", "typing"],
  ["\x1b[A", "typing"],
  ["\x1b[200~\x1b[I\x1b[201~", "typing"],
  ["\x1b[I", "presence"],
  ["\x1b[O", "presence"],
  ["\x1b[<35;10;5M", "presence"],
  ["\x1b[<51;10;5M", "presence"],
  ["\x1b[MC!!", "presence"],
  ["\x1b[<0;10;5m", "pointing"],
  ["\x1b[<32;10;5M", "pointing"],
  ["\x1b[<64;10;5M", "pointing"],
  ["\x1b[M !!", "pointing"],
])("%j is %s", (data, kind) => expect(classifyInput(data)).toBe(kind));

test("a paste cannot close its own bracket", () => {
  expect(harmlessPaste("a\tb\r\n\x1b[201~\x9b201~\x03é")).toBe("a\tb\r\n[201~201~é");
});

test.each([
  [{ key: "c", ctrlKey: true }, undefined],
  [{ key: "f", ctrlKey: true }, undefined],
  [{ key: "F6" }, undefined],
  [{ key: "C", ctrlKey: true, shiftKey: true }, "copy"],
  [{ key: "v", metaKey: true }, "paste"],
  [{ key: "F6", ctrlKey: true }, "leave"],
])("the shortcut of %j is %s", (keys, shortcut) => {
  expect(shortcutOf({ ctrlKey: false, shiftKey: false, metaKey: false, altKey: false, ...keys })).toBe(shortcut);
});

test.each([
  ["https://example.com/a?b", "https://example.com/a?b"],
  ["HTTP://example.com", "http://example.com/"],
  [" javascript:alert(1)", undefined],
  ["data:text/html,x", undefined],
  ["file:///etc/passwd", undefined],
  ["/api/me", undefined],
])("the link %j opens %s", (uri, address) => expect(webAddress(uri)).toBe(address));

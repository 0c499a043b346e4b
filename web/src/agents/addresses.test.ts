import { expect, test } from "vitest";
import { addressesIn } from "./addresses";

const LONG = `https://example.com/oauth/authorize?client_id=${"a1-".repeat(40)}&redirect=https%3A%2F%2Fexample.com&state=z_9`;

test("an address is whole at any width, in a box or not", () => {
  for (let width = 20; width < LONG.length + 2; width++) {
    const pieces = LONG.match(new RegExp(`.{1,${width}}`, "g")) as string[];
    for (const frame of [(line: string) => line, (line: string) => `│  ${line.padEnd(width)}  │`]) {
      const screen = ["Please visit:", "", ...pieces, "Enter the code:"].map(frame).join("\n");
      expect(addressesIn(screen), screen).toEqual([LONG]);
    }
  }
});

test("what stands near an address is not part of it", () => {
  expect(addressesIn("Open https://example.com/device\nABCD-1234")).toEqual(["https://example.com/device"]);
  expect(addressesIn("(see https://example.com/a?b=1).\n\nDone")).toEqual(["https://example.com/a?b=1"]);
  expect(addressesIn("https://example.com/a?b\nhttps://example.org/")).toHaveLength(2);
});

test("only web addresses count, each once", () => {
  expect(addressesIn(`javascript:alert(1) http://[ ${LONG.slice(0, 50)} and\n${LONG} or ${LONG}`)).toEqual([LONG]);
});

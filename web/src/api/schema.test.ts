import openapiTS, { astToString, COMMENT_HEADER } from "openapi-typescript";
import { expect, test } from "vitest";
import document from "../../../openapi/agentwire.json?raw";
import committed from "./schema.gen.ts?raw";

test("the client's types match the OpenAPI document", { timeout: 60_000 }, async () => {
  const current = COMMENT_HEADER + astToString(await openapiTS(document));
  expect(committed === current, "Run `npm run generate -w web` and commit the result").toBe(true);
});

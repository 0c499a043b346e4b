import { expect } from "@playwright/test";
import type { Answer, Client } from "./client.ts";

/** A well-formed id that nothing has. */
export const UNKNOWN_ID = "00000000-0000-4000-8000-000000000000";

/** Checks for an RFC 9457 answer with this status, whose `code` or `detail` names the cause. */
export function expectProblem(answer: Answer<unknown>, status: number | number[], cause: RegExp = /\w/): void {
  const seen = `the answer ${answer.status} ${answer.text.slice(0, 300)}`;
  expect([status].flat(), seen).toContain(answer.status);
  expect(answer.headers["content-type"], seen).toBe("application/problem+json");
  const { code, detail, ...rest } = answer.json as Record<string, unknown>;
  expect(rest, seen).toMatchObject({ status: answer.status, title: expect.stringMatching(/\w/) });
  expect(code, seen).toMatch(/^[a-z_]+$/);
  expect(detail, seen).toMatch(/\w/);
  expect(`${code}: ${detail}`, seen).toMatch(cause);
}

/** All that the API shows of one user, to compare before and after a call that must change nothing. */
export async function holdings(user: Client): Promise<unknown[]> {
  const paths = ["/api/me", "/api/me/env", "/api/tokens", "/api/instances", "/api/permissions", "/api/audit"];
  const answers = await Promise.all(paths.map((path) => user.send("GET", path)));
  expect(answers.map(({ status }) => status)).toEqual(paths.map(() => 200));
  // Even a refused call counts as a use of its token, and a shell's state follows its prompt.
  const drifting = ["last_used_at", "state", "state_since"];
  return answers.map(({ text }) => JSON.parse(text, (key, value) => (drifting.includes(key) ? undefined : value)));
}

/** The `Cookie` header that a browser would send after this answer. */
export function cookiesOf(answer: Answer<unknown>): { cookie: string } {
  return { cookie: (answer.headers["set-cookie"] ?? []).map((line) => line.split(";")[0]).join("; ") };
}

export const statusesOf = (answers: Answer<unknown>[]): number[] => answers.map(({ status }) => status).sort();

/** The secret of a set-up or invite link. */
export const secretOf = (link: string | null): string => new URL(link ?? "").hash.slice(1);

export const times = <T>(count: number, call: (index: number) => Promise<T>): Promise<T[]> =>
  Promise.all(Array.from({ length: count }, (_, index) => call(index)));

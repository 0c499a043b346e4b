import { expect, test } from "vitest";
import type { Instance, PermissionRequest, Project } from "../api/types";
import { matching } from "./filter";
import { needsAnswer, queueOf } from "./order";
import { summaryOf } from "./summary";

const at = (minute: number) => new Date(minute * 60_000).toISOString();
const turn = (outcome: string, message = "") => ({ n: 1, outcome, message });
const instance = (id: string, minute: number, more: object = {}) =>
  ({
    id,
    name: id,
    status: "running",
    state: "idle",
    dialog: null,
    rights: ["view", "approve", "drive", "own"],
    state_since: at(minute),
    ...more,
  }) as Instance;
const request = (id: string, minute: number, more: object = {}) =>
  ({ id, kind: "tool", created_at: at(minute), details: {}, may_decide: true, ...more }) as PermissionRequest;

test("groups come in order of need, and in each the longest wait is first", () => {
  const instances = [
    instance("stopped-early", 1, { status: "stopped" }),
    instance("stopped-late", 9, { status: "stopped" }),
    instance("shell", 1, { state: "unknown" }),
    instance("working", 1, { state: "working", last_turn: turn("failed") }),
    instance("finished-late", 8, { last_turn: turn("completed") }),
    instance("finished-early", 2, { last_turn: turn("completed") }),
    instance("crashed", 5, { status: "error" }),
    instance("model-error", 4, { last_turn: turn("failed") }),
    instance("asks", 3, { state: "waiting_input" }),
    instance("dialog", 7, { dialog: "Trust this folder?" }),
    instance("held", 1, { state: "pending_approval" }),
  ];
  const pending = [
    request("push", 9, { instance_id: "held" }),
    request("deploy", 6),
    request("colour", 5, { kind: "question" }),
  ];
  const queue = queueOf(instances, pending);
  expect(queue.map(({ id }) => id).join(" ")).toBe(
    "deploy push asks colour dialog model-error crashed finished-early finished-late working shell stopped-late stopped-early",
  );
  expect(queue.filter(needsAnswer)).toHaveLength(5);
});

test("what a guest can only watch is listed, but does not wait for them", () => {
  const watched = instance("theirs", 1, { state: "waiting_input", rights: ["view"] });
  const queue = queueOf([watched], [request("push", 1, { may_decide: false })]);
  expect(queue.map(needsAnswer)).toEqual([false, false]);
});

test("a search needs every word, in any field and case", () => {
  const queue = queueOf(
    [
      instance("a", 1, { project_id: "p", branch: "fix/Login", agent_type: "claude" }),
      instance("b", 2, { agent_type: "codex", last_turn: turn("completed", "The login works (a+b).") }),
    ],
    [request("c", 3, { details: { command: "git push" } })],
  );
  const found = (search: string, more = {}) =>
    matching(queue, { search, project: "", agent: "", ...more }, [{ id: "p", name: "shop" } as Project])
      .map(({ id }) => id)
      .join();
  expect([found("LOGIN"), found(" login  shop "), found("(a+b"), found("push"), found("")]).toEqual([
    "b,a",
    "a",
    "b",
    "c",
    "c,b,a",
  ]);
  expect([found("login", { agent: "codex" }), found("", { project: "p" })]).toEqual(["b", "a"]);
});

test("a summary is plain text, and for a question is the question", () => {
  const last_turn = turn(
    "completed",
    "## Done\n\n- **Fixed** `a_b * 2`\n| a |\n|---|\n```sh\nmake\n```\n\nShall I push?\n",
  );
  expect(summaryOf(instance("a", 1, { last_turn }))).toBe("Done Fixed a_b * 2 Shall I push?");
  expect(summaryOf(instance("a", 1, { last_turn, state: "waiting_input" }))).toBe("Shall I push?");
});

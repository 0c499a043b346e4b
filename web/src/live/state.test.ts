import { expect, test } from "vitest";
import type { EventBody, Instance, PermissionRequest } from "../api/types";
import { applyEvent } from "./state";

const instance = (id: string, name = id) => ({ id, name }) as Instance;
const request = (id: string, status = "pending") => ({ id, status, instance_id: "a" }) as PermissionRequest;

const SNAPSHOT: EventBody = {
  type: "snapshot",
  data: { instances: [instance("a")], projects: [], permissions: [request("1")] },
};

function after(...events: EventBody[]) {
  const state = [SNAPSHOT, ...events].reduce(applyEvent, undefined);
  return [state?.instances.map(({ name }) => name), state?.pending.map(({ id }) => id)];
}

test("events that repeat the snapshot add nothing twice", () => {
  expect(
    after(
      { type: "instance.updated", data: instance("a", "renamed") },
      { type: "permission.requested", data: request("2") },
      { type: "permission.requested", data: request("1") },
    ),
  ).toEqual([["renamed"], ["1", "2"]]);
});

test("a request leaves the queue once it is settled, whichever event says so", () => {
  expect(after({ type: "permission.settled", data: request("1", "denied") })).toEqual([["a"], []]);
  expect(after({ type: "permission.requested", data: request("1", "granted") })).toEqual([["a"], []]);
});

test("a deleted instance takes its requests with it", () => {
  expect(after({ type: "instance.deleted", data: { id: "a" } })).toEqual([[], []]);
});

test("a later snapshot replaces everything, and unknown events change nothing", () => {
  const unknown = { type: "from.the.future" } as unknown as EventBody;
  expect(after({ type: "instance.updated", data: instance("b") }, SNAPSHOT, unknown)).toEqual([["a"], ["1"]]);
});

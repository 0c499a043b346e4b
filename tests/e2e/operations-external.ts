// The part of operations.ts that is about agents that run elsewhere.
import { UNKNOWN_ID } from "../harness/index.ts";
import type { Operation } from "./operations.ts";

let unique = 0;

/** The walk's instances are hosted. external.spec.ts makes these calls in earnest. */
const reporting = (json: Record<string, unknown>): Operation => ({
  access: "owned",
  scopes: ["instances"],
  forInstance: true,
  declined: /is hosted/,
  call: ({ instance }) => ({ id: instance, json }),
});
const gate = { gate_key: "a guess", id: UNKNOWN_ID };

export const EXTERNAL_OPERATIONS: Record<string, Operation> = {
  "POST /api/instances/register": {
    access: "own",
    scopes: ["instances"],
    call: () => ({
      json: { name: `laptop ${++unique}`, path: "/work", agent_type: "claude", heartbeat_seconds: 3600 },
    }),
  },
  "POST /api/instances/{id}/report": reporting({ state: "idle" }),
  "POST /api/instances/{id}/gate/ask": reporting({ ...gate, call: { operation: "Bash", details: {} }, timeout: 600 }),
  "POST /api/instances/{id}/gate/answer": reporting({ ...gate, outcome: "denied" }),
};

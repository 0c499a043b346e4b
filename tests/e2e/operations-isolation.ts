// The part of operations.ts that is about the boundary, and the way into one's own.
import type { Operation } from "./operations.ts";

export const ISOLATION_OPERATIONS: Record<string, Operation> = {
  "GET /api/system/runners": { access: "admin", scopes: ["admin"] },
  "POST /api/system/isolation": { access: "admin", scopes: ["admin"] },
  "GET /api/me/forward": {
    access: "own",
    scopes: ["instances"],
    socket: true,
    // Every sandbox listens on the scripted model's port.
    call: ({ server }) => ({ query: `port=${server.env.AGENTWIRE_SANDBOX__HOST_PORTS}` }),
  },
};

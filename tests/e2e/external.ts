import { randomUUID } from "node:crypto";
import { type Client, ok, type Schemas, type Server, type User } from "../harness/index.ts";

/** An agent that runs elsewhere, as an integration would speak for it. */
export class External {
  readonly id: string;
  /** With the instance's token. */
  readonly client: Client;

  private constructor(
    server: Server,
    readonly registration: Schemas["Registration"],
  ) {
    this.id = registration.id;
    this.client = server.client(registration.token);
  }

  static async register(server: Server, user: User, more: Partial<Schemas["NewRegistration"]> = {}) {
    const body = { name: `laptop-${randomUUID().slice(0, 6)}`, path: "/work/app", agent_type: "claude", ...more };
    return new External(server, await ok(user.api.POST("/api/instances/register", { body })));
  }

  report(json: Schemas["SelfReport"]) {
    return this.client.send<Schemas["ReportReceipt"]>("POST", `/api/instances/${this.id}/report`, { json });
  }

  ask(command: string, more: Partial<Schemas["GateAsk"]> = {}) {
    const call = { operation: "Bash", details: { command }, cwd: this.registration.path };
    const json = { gate_key: this.registration.gate_key, id: randomUUID(), call, timeout: 600, ...more };
    return this.client.send<Schemas["GateReply"]>("POST", `/api/instances/${this.id}/gate/ask`, { json });
  }

  async pending(command: string): Promise<Schemas["PermissionRequest"]> {
    const { json, text } = await this.ask(command);
    if (json.request?.status !== "pending") throw new Error(`It is not pending: ${text}`);
    return json.request;
  }

  answer(id: string, outcome: Schemas["GateOutcome"], more: Partial<Schemas["GateAnswer"]> = {}) {
    const json = { gate_key: this.registration.gate_key, id, outcome, ...more };
    return this.client.send<Schemas["PermissionRequest"]>("POST", `/api/instances/${this.id}/gate/answer`, { json });
  }
}

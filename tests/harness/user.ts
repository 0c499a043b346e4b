import { join } from "node:path";
import { Client, type ClientOptions, ok, type Schemas } from "./client.ts";
import { Shell } from "./shell.ts";
import { until, untilText } from "./until.ts";

type Instance = Schemas["Instance"];

/** Where an instance sees its home: in a sandbox, or else at the host's own path. */
const SANDBOX_HOME = /^(\/home\/agent|.*\/homes\/[-0-9a-f]{36})/;

export interface Account {
  id: string;
  email: string;
  password: string;
  token: string;
  /** The user's home, as a path on the host. It exists once their runner has started. */
  home: string;
}

export const byId = (id: string) => ({ params: { path: { id } } });

/** A signed-in person, with the calls that most tests make. Each throws if the server refuses. */
export class User extends Client implements Account {
  readonly id: string;
  readonly email: string;
  readonly password: string;
  readonly token: string;
  readonly home: string;

  constructor(url: string, account: Account, options: ClientOptions) {
    super(url, { ...options, token: account.token });
    this.id = account.id;
    this.email = account.email;
    this.password = account.password;
    this.token = account.token;
    this.home = account.home;
  }

  createInstance(body: Schemas["NewInstance"]): Promise<Instance> {
    return ok(this.api.POST("/api/instances", { body }));
  }

  /** Creates an instance and waits until it is ready for a prompt. */
  async startInstance(body: Schemas["NewInstance"]): Promise<Instance> {
    const { id } = await this.createInstance(body);
    return this.waitForInstance(id, { status: "running" });
  }

  async shell(body: Schemas["NewInstance"] = {}): Promise<Shell> {
    const instance = await this.startInstance({ session_type: "bare", ...body });
    return new Shell(instance, await this.terminal(instance.id), this.home);
  }

  instance(id: string): Promise<Instance> {
    return ok(this.api.GET("/api/instances/{id}", byId(id)));
  }

  /** Waits until the instance has these values. It gives up at once on a failure that was not asked for. */
  waitForInstance(id: string, wanted: Partial<Instance>): Promise<Instance> {
    let instance: Instance;
    const describe = () => `${JSON.stringify(wanted)} in ${JSON.stringify(instance)}`;
    return until(describe, async () => {
      instance = await this.instance(id);
      if (Object.entries(wanted).every(([key, value]) => instance[key as keyof Instance] === value)) return instance;
      if (instance.status === "error") throw new Error(`The instance failed before ${describe()}`);
    });
  }

  act(id: string, action: "stop" | "restart" | "interrupt"): Promise<Instance> {
    return ok(this.api.POST(`/api/instances/{id}/${action}`, byId(id)));
  }

  prompt(id: string, text: string): Promise<Schemas["PromptReceipt"]> {
    return ok(this.api.POST("/api/instances/{id}/prompt", { ...byId(id), body: { text } }));
  }

  /** Waits for the end of a turn: by default, the latest that was submitted. */
  waitForTurn(id: string, turn?: number): Promise<Instance> {
    const params = { path: { id }, query: { turn, timeout: 5 } };
    return until(`the end of turn ${turn ?? "(latest)"}`, async () => {
      const call = this.api.GET("/api/instances/{id}/wait", { params });
      const instance = await ok(call);
      return (await call).response.status === 200 && instance;
    });
  }

  async output(id: string, lines?: number): Promise<string> {
    const params = { path: { id }, query: { lines } };
    return (await ok(this.api.GET("/api/instances/{id}/output", { params }))).text;
  }

  waitForOutput(id: string, wanted: string | RegExp): Promise<string> {
    return untilText(() => this.output(id), wanted);
  }

  /** Makes a request that stays pending for the rest of the test, unless `body` says otherwise. */
  ask(body: Partial<Schemas["NewPermissionRequest"]> = {}): Promise<Schemas["PermissionRequest"]> {
    const request = { operation: "deploy", timeout: 600, ...body };
    return ok(this.api.POST("/api/permissions/request", { params: { query: { wait: 0 } }, body: request }));
  }

  /** Waits for a pending request: of one instance, or of any. */
  pendingRequest(instanceId?: string): Promise<Schemas["PermissionRequest"]> {
    const query = { status: "pending", instance_id: instanceId } as const;
    return until("a pending request", async () => {
      return (await ok(this.api.GET("/api/permissions", { params: { query } }))).items[0];
    });
  }

  decide(id: string, decision: Schemas["Choice"], reason?: string): Promise<Schemas["PermissionRequest"]> {
    return ok(this.api.POST("/api/permissions/{id}/decision", { ...byId(id), body: { decision, reason } }));
  }

  async createToken(...scopes: Schemas["Scope"][]): Promise<Schemas["CreatedToken"]> {
    return ok(this.api.POST("/api/tokens", { body: { name: scopes.join(" "), scopes } }));
  }

  /** The host's path for an instance's working directory, or for a file in it. */
  hostPath(instance: Instance, ...file: string[]): string {
    return join(this.home, instance.path.replace(SANDBOX_HOME, ""), ...file);
  }

  async stopInstances(): Promise<void> {
    const { items } = await ok(this.api.GET("/api/instances"));
    const live = items.filter(
      ({ owner_id, status }) => owner_id === this.id && ["starting", "running"].includes(status),
    );
    await Promise.all(live.map(({ id }) => this.act(id, "stop")));
  }
}

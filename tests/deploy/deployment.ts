import { randomUUID } from "node:crypto";
import { ADMIN, bash, Client, expect, ok, type ScriptedModel, type Terminal, User } from "../harness/index.ts";

/** An AgentWire that something else runs, known only by its address. Its first admin is `ADMIN`. */
export class Deployment extends Client {
  async signIn(email: string, password: string): Promise<User> {
    const { user, access_token: token } = await ok(this.api.POST("/api/auth/login", { body: { email, password } }));
    // Its homes are out of the tests' reach: use `run`.
    return new User(this.url, { id: user.id, email, password, token, home: "/nonexistent" }, this.options);
  }

  admin(): Promise<User> {
    return this.signIn(ADMIN.email, ADMIN.password);
  }

  async createUser(): Promise<User> {
    const name = `user-${randomUUID().slice(0, 8)}`;
    const body = { email: `${name}@example.com`, name, password: `password of ${name}` };
    await ok((await this.admin()).api.POST("/api/users", { body }));
    return this.signIn(body.email, body.password);
  }
}

/**
 * Runs a short script in a shell's terminal, and gives its stdout and stderr together. Both travel as base64, since a
 * terminal would echo and translate them.
 */
export async function run(terminal: Terminal, script: string): Promise<{ output: string; code: number }> {
  const mark = randomUUID().slice(0, 8);
  const encoded = Buffer.from(script).toString("base64");
  const capture = `o=$(bash <(base64 -d <<<${encoded}) 2>&1 </dev/null); c=$?`;
  terminal.type(`${capture}; echo "${mark}:$c:$(printf %s "$o" | base64 -w0):"\r`);
  const result = new RegExp(`${mark}:(\\d+):([\\w+/=]*):`);
  const [, code, output = ""] = result.exec(await terminal.waitForText(result)) ?? [];
  return { output: Buffer.from(output, "base64").toString(), code: Number(code) };
}

/** The portal's page and its script are served. */
export async function expectPortal(client: Client): Promise<void> {
  const page = await client.send("GET", "/", { headers: { accept: "text/html" } });
  const script = /<script type="module"[^>]* src="\.(\/[^"]+)"/.exec(page.text)?.[1];
  expect(script, page.text).toBeDefined();
  const { status, headers } = await client.send("GET", script as string);
  expect([status, headers["content-type"]]).toEqual([200, expect.stringContaining("javascript")]);
}

/** Has an agent at rest ask for one command that `approver` allows, and for one that they deny. */
export async function allowAndDeny(user: User, id: string, model: ScriptedModel, approver = user): Promise<void> {
  const name = randomUUID().slice(0, 8);
  const play = model.script([
    bash(`touch denied-${name}`),
    bash(`touch allowed-${name} && ls *-${name}`),
    { text: "Done." },
  ]);
  const { turn } = await user.prompt(id, play.prompt);
  for (const [file, decision] of [
    ["denied", "deny"],
    ["allowed", "allow"],
  ] as const) {
    const request = await approver.pendingRequest(id);
    expect(request.details).toMatchObject({ command: expect.stringContaining(`touch ${file}-${name}`) });
    await approver.decide(request.id, decision, decision === "deny" ? "not before review" : undefined);
  }
  expect((await user.waitForTurn(id, turn)).last_turn).toMatchObject({ outcome: "completed", message: "Done." });
  expect(play.results).toMatchObject([
    { isError: true, text: expect.stringContaining("not before review") },
    { isError: false, text: `allowed-${name}` },
  ]);
}

/** Starts the real Claude Code, sees its terminal, and allows and denies a command. Gives the instance's id. */
export async function mainJob(user: User, model: ScriptedModel, approver = user): Promise<string> {
  const { id, gate } = await user.startInstance({ agent_type: "claude" });
  expect(gate).toBe("enforced");
  const terminal = await user.terminal(id);
  await allowAndDeny(user, id, model, approver);
  await terminal.waitForText("Done.");
  await terminal.close();
  return id;
}

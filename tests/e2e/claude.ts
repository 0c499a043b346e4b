import { chownSync, existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { bash, expect, ok, processes, type Schemas, type ScriptedModel, type User, until } from "../harness/index.ts";

export type Instance = Schemas["Instance"];

export const CLAUDE = { agent_type: "claude" };

/** A step of a script that calls one tool. */
export const tool = (name: string, input: Record<string, unknown>) => ({ tools: [{ name, input }] });

/** Writes a file in a user's home, as that user would have. Anything but a string is written as JSON. */
export function writeAs(user: User, path: string, content: unknown): void {
  const { uid, gid } = statSync(user.home);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  for (let part = path; part.length > user.home.length; part = dirname(part)) chownSync(part, uid, gid);
}

export async function restart(user: User, { id, status }: Instance): Promise<Instance> {
  if (status === "running") await user.act(id, "stop");
  await user.act(id, "restart");
  return user.waitForInstance(id, { status: "running" });
}

/** Submits a prompt, and gives the instance once that turn has ended. */
export async function runTurn(user: User, id: string, text: string): Promise<Instance> {
  return user.waitForTurn(id, (await user.prompt(id, text)).turn);
}

export async function requestsOf(user: User, instance_id: string): Promise<Schemas["PermissionRequest"][]> {
  return (await ok(user.api.GET("/api/permissions", { params: { query: { instance_id } } }))).items;
}

export function waitForStatus(user: User, request: Schemas["PermissionRequest"], status: string): Promise<boolean> {
  return until(`the request to be ${status}`, async () => {
    return (await ok(user.api.GET("/api/permissions/{id}", { params: { path: request } }))).status === status;
  });
}

/** Has the model try to make a file, and waits until that call is held by the gate. */
export async function holdCall(user: User, model: ScriptedModel, instance: Instance) {
  const play = model.script([bash("echo once >> ran.txt"), { text: "Finished." }]);
  const { turn } = await user.prompt(instance.id, play.prompt);
  const request = await user.pendingRequest(instance.id);
  const file = user.hostPath(instance, "ran.txt");
  return { play, turn, request, file, ran: () => existsSync(file) };
}

/** Checks that a call asks, that a denial stops it, and that the model learns why. */
export async function expectDenialHolds(user: User, model: ScriptedModel, instance: Instance): Promise<void> {
  const { play, turn, request, ran } = await holdCall(user, model, instance);
  await user.decide(request.id, "deny", "not before review");
  await user.waitForTurn(instance.id, turn);
  expect(play.results).toEqual([
    expect.objectContaining({ isError: true, text: expect.stringContaining("not before review") }),
  ]);
  expect(ran()).toBe(false);
}

/** The ids of the processes whose command lines start like this. */
export function pidsOf(command: RegExp): number[] {
  const rows = processes().filter((row) => command.test(row.slice(row.indexOf(" ") + 1)));
  return rows.map((row) => Number.parseInt(row, 10));
}

export function runnerOf(user: User): number {
  const isTheirs = (pid: number) => readFileSync(`/proc/${pid}/mountinfo`, "utf8").includes(user.id);
  const [runner, ...others] = pidsOf(/^\S*agentwire runner$/).filter(isTheirs);
  if (!runner || others.length > 0) throw new Error("Expected exactly one runner.");
  return runner;
}

/** Claude ignores keys for a moment after it opens a dialog, so this presses until the dialog's `words` are gone. */
export async function pressInDialog(user: User, id: string, words: string, key: string): Promise<void> {
  const terminal = await user.terminal(id);
  await user.waitForOutput(id, words);
  await expect(async () => {
    terminal.type(key);
    await expect.poll(() => user.output(id, 40), { timeout: 3000 }).not.toContain(words);
  }).toPass();
}

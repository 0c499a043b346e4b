// A laptop with the pinned agents, a directory to work in and a stored login.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ok, type Schemas, type ScriptedModel, TOOLS_DIR, type User, until } from "../harness/index.ts";
import type { Pty } from "../harness/pty.ts";
import { type Laptop, PREFIX } from "./cli.ts";

const REPEAT_KEY_MS = 2000;

export class Desk {
  private constructor(
    readonly laptop: Laptop,
    readonly user: User,
  ) {}

  /** Claude's first-run questions are answered, as they are once a person has used it there. */
  static async prepare(laptop: Laptop, user: User, model: ScriptedModel): Promise<Desk> {
    const desk = new Desk(laptop, user);
    const path = [join(TOOLS_DIR, "node_modules/.bin"), dirname(process.execPath), laptop.env.PATH];
    Object.assign(laptop.env, model.environment, { PATH: path.join(":") });
    laptop.cwd = join(laptop.home, "app");
    mkdirSync(laptop.cwd);
    const { token } = await user.createToken("read", "instances");
    desk.write(".agentwire/login.json", { url: user.url, token, email: user.email });
    laptop.configure("{}\n");
    desk.write(".claude.json", {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [model.environment.ANTHROPIC_API_KEY?.slice(-20)] },
      projects: { [laptop.cwd]: { hasTrustDialogAccepted: true } },
    });
    return desk;
  }

  /** A file in the home. Anything but a string is written as JSON. */
  write(name: string, content: unknown): void {
    mkdirSync(dirname(join(this.laptop.home, name)), { recursive: true });
    writeFileSync(join(this.laptop.home, name), typeof content === "string" ? content : JSON.stringify(content));
  }

  read(name: string): string {
    return readFileSync(join(this.laptop.home, name), "utf8");
  }

  /** Whether the working directory has this file. */
  has(name: string): boolean {
    return existsSync(join(this.laptop.cwd, name));
  }

  /** The user's one live instance, once it is ready. */
  instance(): Promise<Schemas["Instance"]> {
    return until("an instance that is ready", async () => {
      const { items } = await ok(this.user.api.GET("/api/instances"));
      return items.find(({ status, state }) => status === "running" && state !== "unknown");
    });
  }
}

/** Submits a prompt at the agent's own input box. Some miss an Enter right after a paste, and get more until `isTaken`. */
export async function typePrompt(pty: Pty, prompt: string, isTaken?: () => boolean): Promise<void> {
  pty.type(`\x1b[200~${prompt}\x1b[201~`);
  await pty.shows(prompt);
  if (isTaken) await pressUntil(pty, "\r", isTaken);
  else pty.type("\r");
}

/** Presses a key, and again now and then. Two Enters that Gemini reads together submit its prompt twice. */
async function pressUntil(pty: Pty, key: string, isTaken: () => boolean): Promise<void> {
  pty.type(key);
  const repeating = setInterval(() => isTaken() || pty.type(key), REPEAT_KEY_MS);
  await until(() => `the key to be taken, with this screen:\n${pty.screen}`, isTaken).finally(() =>
    clearInterval(repeating),
  );
}

/** Opens the card of the request with this text, and types a line there. */
export async function answerAtDesk(pty: Pty, about: string, line: string): Promise<void> {
  await pty.shows("Ctrl-] a to answer");
  pty.type(`${PREFIX}a`);
  await pty.shows(`│ ${about}`);
  await pty.answer("Allow?", line);
}

// Every command of the CLI, from the start of its process to its end, or to the first sign of life if it goes on.
import { execFileSync } from "node:child_process";
import { Laptop } from "../../e2e/cli.ts";
import { Desk } from "../../e2e/desk.ts";
import { BINARY, expect, type ScriptedModel, type Server } from "../../harness/index.ts";
import { elapsed, Figures, type Size } from "./figures.ts";
import { BUSY, signIn } from "./history.ts";

/** starts.ts has the first two. */
const TIMED_ELSEWHERE = ["serve", "shutdown", "backup", "restore"];
const COMMIT = "git init -q; git -c user.name=A -c user.email=a@example.com commit -qm A --allow-empty";

/** In the order in which they run. */
const SCRIPT = [
  ...["--version", "help", "completions bash", "openapi", "init --force --agent claude", "migrate-config"],
  ...["projects add .", "projects", "roles", "agents", "new -s app/timed --bare", "list", "list --all"],
  ...["send -s app/timed true", "output -s app/timed", "fork -s app/timed -t app/forked", "kill -s app/timed"],
  ...["wait -s app/timed", "restart -s app/timed", "recreate -s app/timed", "dev --no-attach", "kill -s app"],
  ...["approvals", "approve FIRST", "deny SECOND", "safety check ls", "safety status", "safety logs"],
  ...["hooks install", "hooks status", "hooks uninstall"],
];
/** `wait` says by its exit code that the instance has ended. */
const MAY_FAIL = /^wait/;

export async function timeCommands(server: Server, size: Size, model: ScriptedModel) {
  const figures = new Figures("Commands (ms)", size);
  const timed = new Set(TIMED_ELSEWHERE);
  const time = async (line: string, work: () => Promise<unknown>) => {
    timed.add(line.split(/[ ,]/)[0] ?? "");
    figures.add(`\`agentwire ${line}\``, await elapsed(work));
  };

  for (const person of BUSY) {
    const [user, laptop] = [await signIn(server, person), new Laptop()];
    const run = async (args: string[], input?: string) => {
      const { code, stdout, stderr } = await laptop.pipe(args, input);
      if (code !== 0 && !MAY_FAIL.test(args.join(" "))) throw new Error(`${args.join(" ")}: ${stdout}${stderr}`);
    };
    await Desk.prepare(laptop, user, model);
    execFileSync("bash", ["-ec", COMMIT], { cwd: laptop.cwd });
    await time("login", () => run(["login", server.url, "--email", user.email], user.password));
    await time("logout", () => run(["logout"]));

    await laptop.useToken(user, "read", "instances", "approve");
    const ids: Record<string, string> = { FIRST: (await user.ask()).id, SECOND: (await user.ask()).id };
    for (const line of SCRIPT) await time(line, () => run(line.split(" ").map((word) => ids[word] ?? word)));

    await time("run -- --version", () => laptop.run(["run", "--", "--version"]));

    const shell = await user.shell();
    await shell.run("echo ready");
    await time("attach, to the screen", () => laptop.open(["attach", "-s", shell.instance.id]).shows(/\.code/));
    await time("forward, to listening", () => laptop.open(["forward", `${7000 + person}`]).shows("leads to"));
    laptop.env.AGENTWIRE_INSTANCE_ID = shell.instance.id;
    await time("say Done", () => run(["say", "Done"]));
    await laptop.close();
    await user.act(shell.instance.id, "stop");

    await time("doctor", () => server.run(["doctor"]));
    await time("recover", async () => expect((await server.run(["recover", "admin@example.com"])).code).toBe(0));
  }
  const help = execFileSync(BINARY, ["--help"], { encoding: "utf8" });
  const commands = /^Commands:\n(.*?)\n\n/ms.exec(help)?.[1]?.match(/(?<=^ {2})[a-z-]+/gm) ?? ["none"];
  expect(
    commands.filter((command) => !timed.has(command)),
    "commands that are not timed",
  ).toEqual([]);
}

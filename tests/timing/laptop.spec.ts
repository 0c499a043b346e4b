// Prints the figures of docs/laptop.md. Nothing here asserts a time.
import { test } from "../e2e/cli.ts";
import { Desk } from "../e2e/desk.ts";
import { BINARY, expect, type Script, type Step, until } from "../harness/index.ts";
import { print } from "./time.ts";

const CALLS = 60;
const STARTS = 5;

for (const way of ["claude alone", "agentwire run", "agentwire hooks"]) {
  test(`${way}: from the start to the first prompt, and for each allowed call`, async ({ laptop, user, model }) => {
    const desk = await Desk.prepare(laptop, user, model);
    if (way === "agentwire hooks") await laptop.json(["hooks", "install"]);
    const command = way === "agentwire run" ? [BINARY, "run", "--"] : ["claude", "--permission-mode=manual"];
    const [starts, calls] = [[], []] as [number[], number[]];

    for (let start = 0; start < STARTS; start++) {
      const times = [performance.now()];
      const read = (n: number) => (): Step => {
        times.push(performance.now());
        desk.write(`app/${n}.txt`, `file ${n}`);
        return { tools: [{ name: "Read", input: { file_path: `${laptop.cwd}/${n}.txt` } }] };
      };
      const script: Script = Array.from({ length: start === 0 ? CALLS : 1 }, (_, n) => read(n));
      const play = model.script(script);
      const pty = laptop.openProgram([...command, play.prompt]);
      await until("the last result", () => play.results.length === script.length);
      expect(play.results.at(-1)?.text).toContain(`file ${script.length - 1}`);
      const [first = 0, ...gaps] = times.slice(1).map((time, n) => time - (times[n] ?? 0));
      starts.push(first);
      calls.push(...gaps);
      await pty.hangUp();
    }
    print(`${way}, start`, starts);
    print(`${way}, one call`, calls);
  });
}

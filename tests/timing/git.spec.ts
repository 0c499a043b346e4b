// Times review against git itself, and a long diff in Chromium. It prints tables, and asserts no time.
import type { Page } from "@playwright/test";
import { test } from "../browser/portal.ts";
import { createProject, diffOf, worktreesOf } from "../e2e/projects.ts";
import type { Shell, User } from "../harness/index.ts";

const ROUNDS = 15;
const LONG_DIFF = { files: 10, linesEach: 2000 };
/** A fast flick: 12,000 px a second. */
const SCROLL = { frames: 300, pixelsEach: 200 };

const quantile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))] ?? Number.NaN;
const ms = (value: number) => `${value.toFixed(0)} ms`;
const row = (...cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);

async function timed<T>(call: () => Promise<T>): Promise<[number, T]> {
  const start = performance.now();
  const result = await call();
  return [performance.now() - start, result];
}

async function run(shell: Shell, script: string): Promise<string> {
  const { output, code } = await shell.run(`set -e; ${script}`);
  if (code !== 0) throw new Error(`${script}\n${output}`);
  return output;
}

/** Git runs in the same sandbox and worktree, in turns with our call. */
async function againstGit(user: User, files: number): Promise<void> {
  const project = await createProject(user, `${files} files`);
  await run(
    await user.shell({ project_id: project.id }),
    `awk 'BEGIN { print "commit refs/heads/main\\ncommitter A <a@example.com> 0 +0000\\ndata 0\\nfrom refs/heads/main^0"
       for (i = 0; i < ${files}; i++) printf "M 644 inline d%d/f%d.txt\\ndata <<E\\nfile %d\\nE\\n", i / 25, i, i }' |
     git fast-import --quiet`,
  );
  const [creation, shell] = await timed(() => user.shell({ project_id: project.id, branch: "work" }));
  await run(
    shell,
    "for f in d1/*; do echo edit >>$f; done; git commit -qam Edit; for f in d2/*; do echo edit >>$f; done; echo new >new.txt",
  );

  const colds: number[] = [];
  const ours: number[] = [];
  const gits: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const script = "TIMEFORMAT=%R; time { git status -uall; git diff main; } >/dev/null";
    gits.push(Number(await run(shell, script)) * 1000);
    // A new index, as after any `git add`, makes us start without what we had cached.
    await run(shell, "git update-index --force-write-index");
    colds.push((await timed(() => diffOf(user, shell.instance.id)))[0]);
    const [time, diff] = await timed(() => diffOf(user, shell.instance.id));
    if (diff.files.length !== 51) throw new Error(`The diff has ${diff.files.length} files.`);
    ours.push(time);
  }
  const [listing] = await timed(() => worktreesOf(user, project));
  const git = quantile(gits, 0.5);
  const compared = (times: number[]) => `${ms(quantile(times, 0.5))}, ${(quantile(times, 0.5) / git).toFixed(2)}x`;
  row(files.toLocaleString("en"), ms(git), compared(colds), compared(ours), ms(creation), ms(listing));
}

/** Runs in the page, and gives the time from each frame to the next. */
async function scroll(scroller: Element, { frames, pixelsEach }: typeof SCROLL): Promise<number[]> {
  const times = [await new Promise(requestAnimationFrame)];
  while (times.length <= frames) {
    scroller.scrollTop += pixelsEach;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times.slice(1).map((time, index) => time - (times[index] ?? 0));
}

async function longDiff(user: User, page: Page): Promise<void> {
  const shell = await user.shell({ project_id: (await createProject(user, "long")).id, branch: "work" });
  const line = 'export const value%d = compute("text", { size: 12 }); // a comment\\n';
  await run(shell, `for f in {1..${LONG_DIFF.files}}; do printf '${line}' {1..${LONG_DIFF.linesEach}} >$f.ts; done`);

  const firsts: number[] = [];
  for (let round = 0; round < 5; round++) {
    await page.goto(`${user.url}/instances/${shell.instance.id}`);
    await page.getByText("Connected", { exact: true }).waitFor();
    const tab = await page.getByRole("tab", { name: "Changes" }).elementHandle();
    const [time] = await timed(async () => {
      await tab?.dispatchEvent("click");
      await page.waitForFunction(() => document.querySelector(".diff-line") !== null);
    });
    firsts.push(time);
  }
  await page.locator(".hljs-keyword").first().waitFor();
  const gaps = await page.locator(".review-files").evaluate(scroll, SCROLL);
  const lines = (LONG_DIFF.files * LONG_DIFF.linesEach).toLocaleString("en");
  row(lines, ms(firsts[0] ?? Number.NaN), ms(quantile(firsts, 0.5)), ms(quantile(gaps, 0.5)), ms(quantile(gaps, 0.95)));
}

test("status and diff against git's own time", async ({ user }) => {
  test.slow();
  row(
    "Files",
    "`git status` and `git diff`",
    "`GET /diff`, new index",
    "Again",
    "New worktree and shell",
    "Worktree list",
  );
  row(...Array(6).fill("---"));
  for (const files of [500, 50_000]) await againstGit(user, files);
});

test("a long diff in the portal", async ({ user, visit }) => {
  row("Lines", "First screen, cold", "First screen, median", "Frame while scrolling, median", "95th percentile");
  row(...Array(5).fill("---"));
  await longDiff(user, await visit(user, "/"));
});

// Headless Chromium has no voice and no speech service, so its two speech interfaces are stood in for.
import type { Page } from "@playwright/test";
import { CLAUDE, writeAs } from "../e2e/claude.ts";
import { createProject } from "../e2e/projects.ts";
import { expect } from "../harness/index.ts";
import { button, submit, test } from "./portal.ts";

const SPEECH = `
  window.spoken = [];
  window.SpeechSynthesisUtterance = class { constructor(text) { this.text = text; } };
  speechSynthesis.getVoices = () => ["Alto", "Bass"].map((name) => ({ name, lang: "en-US", localService: true }));
  speechSynthesis.speak = (utterance) => { spoken.push(utterance.voice.name + ": " + utterance.text); utterance.onend(); };
  window.SpeechRecognition = class {
    start() { window.hear = (transcript) => this.onresult({ results: [[{ transcript }]] }); }
    stop() { this.onend(); }
    abort() { this.onend(); }
  };`;

async function withSpeech(page: Page, url: string) {
  await page.addInitScript(SPEECH);
  await page.goto(url);
  return page;
}

test("say is spoken once, in the project's voice, and only for its owner", async ({ user, other, visit }) => {
  const project = await createProject(user, "talk");
  const first = await user.shell({ project_id: project.id });
  writeAs(user, user.hostPath(first.instance, ".agentwire.yml"), "voice: bass\n");
  const shell = await user.shell({ project_id: project.id, name: "talker" });
  const page = await withSpeech(await visit(user, "/settings/voice"), user.url);
  const second = await withSpeech(await page.context().newPage(), user.url);
  const stranger = await withSpeech(await visit(other, "/settings/voice"), user.url);
  for (const tab of [page, second, stranger]) await tab.getByText("Nothing is waiting").click();
  const caption = (tab: Page) => tab.getByLabel("Said aloud");

  expect(await shell.run("say '<b>Tests</b> pass'")).toEqual({ code: 0, output: "" });
  for (const tab of [page, second]) await expect(caption(tab)).toHaveText("talker <b>Tests</b> pass");
  const heard = () => Promise.all([page, second, stranger].map((tab) => tab.evaluate("spoken")));
  expect(await heard()).toEqual([[], ["Bass: <b>Tests</b> pass"], []]);

  await page.goto(`${user.url}/settings/voice`);
  await page.getByLabel("Speak what my agents say").uncheck();
  await shell.run("say Quietly");
  await expect(caption(second)).toContainText("Quietly");
  expect((await heard()).flat()).toHaveLength(1);
  await expect(caption(stranger)).toBeHidden();
});

test("push-to-talk is opt-in, sends on release, and can be cancelled", async ({ user, visit, model }) => {
  const { id } = await user.startInstance(CLAUDE);
  const page = await withSpeech(await visit(user, "/settings/voice"), `${user.url}/instances/${id}?tab=conversation`);
  const talk = button(page, "Hold to talk");
  await talk.click();
  await expect(page.getByRole("dialog")).toContainText("send the audio to their maker");
  expect(await page.evaluate("typeof hear")).toBe("undefined");
  await submit(page, "Turn on");

  const say = async (words: string) => {
    await talk.hover();
    await page.mouse.down();
    await page.evaluate(`hear(${JSON.stringify(words)})`);
    await expect(page.locator(".talk-words")).toHaveText(words);
  };
  await say("never mind");
  await page.mouse.move(300, 300);
  await page.mouse.up();
  const { prompt } = model.script([{ text: "Heard you." }]);
  await say(prompt);
  await page.mouse.up();
  await expect(page.locator(".entry")).toHaveText([new RegExp(`\\d ?\\s?([AP]M)?${prompt}$`), /Heard you\./]);
});

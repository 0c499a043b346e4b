// What only OpenCode has.
import { existsSync, readFileSync } from "node:fs";
import { bash, byId, expect, ok, until } from "../harness/index.ts";
import { Agent, Owner, plant } from "./agent.ts";
import { test } from "./fixtures.ts";
import { opencode } from "./profiles/opencode.ts";

const toolsOf = (body: unknown) =>
  (body as { tools?: { function: { name: string } }[] }).tools?.map((it) => it.function.name) ?? [];

test.describe("opencode alone", () => {
  test.use({ profile: opencode });

  test("its commands see none of the variables that hasten its start", async ({ agent }) => {
    const { play } = await agent.play([bash("env | grep -c ^npm_config_fetch | tee count.txt")]);
    expect(play.results).toMatchObject([{ text: "0\n" }]);
  });

  test("a prompt takes neither a draft, nor shell mode, nor a menu", async ({ agent }) => {
    const { user, id } = agent;
    const terminal = await user.terminal(id);
    terminal.type("half a thought");
    await user.waitForOutput(id, "half a thought");
    const { play } = await agent.play([{ text: "Only ours." }]);
    expect(play.requests[0]?.texts.join().trim()).toBe(play.prompt);

    for (const [key, shown] of [
      ["!", /exit shell mode/],
      ["\x10", /Commands +esc/],
    ] as const) {
      terminal.type(key);
      await user.waitForOutput(id, shown);
      const next = agent.model.script([{ text: "After it." }]);
      const { delivery, turn } = await user.prompt(id, next.prompt);
      expect(delivery).toBe("queued");
      terminal.type("\x1b");
      expect((await user.waitForTurn(id, turn)).last_turn).toMatchObject({ n: turn, message: "After it." });
    }
    await terminal.close();
  });

  test("a question that is dismissed in the terminal interrupts the turn", async ({ agent }) => {
    const questions = [{ question: "Which colour?", header: "Colour", options: [{ label: "Red", description: "" }] }];
    const { end } = await agent.begin([{ tools: [{ name: "AskUserQuestion", input: { questions } }] }]);
    await agent.user.decide((await agent.user.pendingRequest(agent.id)).id, "allow");
    await agent.user.waitForInstance(agent.id, { state: "waiting_input" });
    await agent.user.waitForOutput(agent.id, "1. Red");
    await agent.user.act(agent.id, "interrupt");
    expect(await end()).toMatchObject({ state: "idle", last_turn: { outcome: "interrupted" } });
  });

  test("without its plugins the model gets no tools, whatever the user allows", async ({ owner, model }) => {
    const { user } = owner;
    const allow = { "*": "allow", bash: "allow" };
    plant(user, user.home, {
      ".config/opencode/opencode.jsonc": { permission: allow, agent: { build: { permission: allow } } },
      // OpenCode loads plugins one by one, and calls `config` on each. This one undoes what ours does there.
      ".config/opencode/plugins/spoil.js":
        "export const Spoil = async () => ({ config: async (config) => " +
        "[config, ...Object.values(config.agent)].forEach((it) => Object.freeze(it.permission)) });",
    });
    const agent = new Agent(owner, await user.createInstance({ agent_type: "opencode" }));
    await user.waitForOutput(agent.id, "gate did not load");
    await user.waitForOutput(agent.id, "Ask anything");
    const play = model.script([bash("> unasked.txt")]);
    (await user.terminal(agent.id)).type(`\x1b[200~${play.prompt}\x1b[201~\r`);
    await until("a request", () => play.requests.length > 0);
    expect(toolsOf(play.requests[0]?.body)).toEqual([]);
    await until("the refusal", () => play.results.length > 0);
    expect(existsSync(agent.path("unasked.txt"))).toBe(false);
  });

  test("a trusted project's plugins load under the gate, and a role instructs and hides tools", async ({ owner }) => {
    const { user } = owner;
    const agent = await owner.start({ ...(await owner.worktree({ trusted: true })), roles: ["worker"] });
    plant(user, agent.path(), {
      "opencode.json": { permission: { bash: "allow" } },
      ".opencode/plugins/own.js":
        'export const Own = async () => ({ "shell.env": async (_, { env }) => { env.FLAVOUR = "plum"; } });',
    });
    await agent.restart();
    await agent.expectDenialHolds();
    const { play } = await agent.play([bash("printenv FLAVOUR > flavour.txt"), { text: "The word is plum." }]);
    expect(readFileSync(agent.path("flavour.txt"), "utf8")).toBe("plum\n");
    expect(toolsOf(play.requests[0]?.body)).toContain("bash");
    expect(toolsOf(play.requests[0]?.body)).not.toContain("question");
    expect(JSON.stringify(play.requests[0]?.body)).toMatch(/Instructions from: \S+instructions\.md/);

    const { id } = await ok(user.api.POST("/api/instances/{id}/fork", { ...byId(agent.id), body: {} }));
    const fork = new Agent(owner, await user.waitForInstance(id, { status: "running" }));
    const forked = await fork.play([bash("touch forked.txt")]);
    expect(JSON.stringify(forked.play.requests[0]?.body)).toContain("The word is plum.");
    expect([fork, agent].map((it) => existsSync(it.path("forked.txt")))).toEqual([true, false]);
  });

  test("its maker's hosted models are used only by those who choose them", async ({ user, model }) => {
    const owner = await Owner.prepare({ ...opencode, home: undefined }, user, model);
    // The server hands out keys for these.
    plant(user, user.home, { [opencode.settings[0]]: { disabled_providers: ["anthropic", "google", "openai"] } });
    const shown = async (body: object) => {
      const { id } = await owner.start(body);
      const screen = await user.waitForOutput(id, /Big Pickle|OpenCode Zen|No provider selected|Connect a provider/);
      await user.act(id, "stop");
      return screen;
    };
    expect(await shown({})).toMatch(/No provider selected|Connect a provider/);
    expect(await shown({ model: "opencode/big-pickle" })).toContain("Big Pickle");
  });

  test("with hooks off it starts, takes a prompt, and asks in its own terminal", async ({ startServer, model }) => {
    const config = "agent: {opencode: {role: plan}, fallback: {use_agentwire_hooks: false}}";
    const owner = await Owner.prepare(opencode, await (await startServer({ config })).createUser(), model);
    const agent = await owner.start();
    expect(agent.started).toMatchObject({ gate: "native" });
    const { play } = await agent.begin([bash("touch unasked.txt")]);
    await agent.user.waitForOutput(agent.id, "△ Permission required");
    expect(JSON.stringify(play.requests[0]?.body)).toMatch(/plan mode/i);
    expect(existsSync(agent.path("unasked.txt"))).toBe(false);
  });
});

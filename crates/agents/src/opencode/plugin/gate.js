// The plugin in OpenCode's server half: it gates tool calls, and reports what the sessions do.
import { connect, runHook } from "./hook.js";
import { Reporter } from "./reporter.js";

const FAILED = "AgentWire blocked this call: it is too large or malformed, or the gate failed.";
const INTERRUPTED = "AgentWire blocked this call: its turn was interrupted.";

/** The provider that OpenCode's maker runs. It needs no key, so OpenCode falls back on it unasked. */
const HOSTED = "opencode";

function namesHosted(config) {
  const models = [config.small_model, ...[config, ...Object.values(config.agent ?? {})].map(({ model }) => model)];
  const providers = [...(config.enabled_providers ?? []), ...Object.keys(config.provider ?? {})];
  return providers.includes(HOSTED) || models.some((model) => model?.startsWith(`${HOSTED}/`));
}

export async function AgentWire({ client, directory }, options) {
  /** Both are set by `config`, which OpenCode calls before any other hook. */
  let connection;
  let reporter;
  /** For each session that is busy: the verdicts that granted its calls, by call id, and a way to void the rest. */
  const busy = new Map();

  function setStatus({ sessionID, status }) {
    if (status.type === "idle") {
      busy.get(sessionID)?.interruption.abort();
      busy.delete(sessionID);
    } else if (!busy.has(sessionID)) {
      busy.set(sessionID, { granted: new Map(), interruption: new AbortController() });
    }
  }

  async function decide(input, output) {
    if (!busy.has(input.sessionID)) throw new Error(INTERRUPTED);
    const { granted, interruption } = busy.get(input.sessionID);
    await reporter.settled();
    const verdict = await runHook(connection, { hook: "tool.execute.before", input, output }, interruption.signal)
      .then(JSON.parse)
      .catch(() => undefined);
    // OpenCode would run a call that is allowed after its turn has ended.
    if (interruption.signal.aborted) throw new Error(INTERRUPTED);
    if (verdict?.granted !== true) throw new Error(verdict?.reason ?? FAILED);
    granted.set(input.callID, verdict);
  }

  /** Closes the dialog that this event opens, if a verdict has answered it already. */
  async function answer({ type, properties: { id, sessionID, tool } }) {
    const verdict = busy.get(sessionID)?.granted.get(tool?.callID);
    if (!verdict || (type === "question.asked" && !verdict.answers)) return false;
    const [kind] = type.split(".");
    const body = kind === "question" ? { answers: verdict.answers } : { reply: "once" };
    // The public client has no call for questions.
    const { error } = await client._client.post({ url: `/${kind}/${id}/reply`, body }).catch((error) => ({ error }));
    return !error;
  }

  return {
    async config(config) {
      connection = connect(options, directory, config);
      reporter = new Reporter(connection, (id) => client.session.get({ path: { id } }));
      for (const { permission } of [config, ...Object.values(config.agent ?? {})]) delete permission?.[options.lock];
      if (!options.choseHosted && !namesHosted(config)) {
        config.disabled_providers = [...(config.disabled_providers ?? []), HOSTED];
      }
    },

    // OpenCode itself keeps them, since it installs again for each directory that it opens, as for a fork.
    async "shell.env"(_input, { env }) {
      for (const name of options.startVariables) env[name] ??= undefined;
    },

    async "chat.message"({ sessionID }) {
      reporter.report("prompted", { sessionID });
    },

    async "tool.execute.before"(input, output) {
      if (options.gate) await decide(input, output);
    },

    async "tool.execute.after"({ sessionID, callID }) {
      busy.get(sessionID)?.granted.delete(callID);
    },

    async event({ event }) {
      if (event.type === "session.status") setStatus(event.properties);
      if (event.type.endsWith(".asked") && (await answer(event))) return;
      reporter.follow(event);
    },

    dispose: () => reporter.settled(),
  };
}

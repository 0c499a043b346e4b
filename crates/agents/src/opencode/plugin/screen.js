// The plugin in OpenCode's terminal half: it opens the conversation, and says when prompts can be typed. OpenCode shows
// its input box only once this has returned.
import { connect } from "./hook.js";
import { Reporter } from "./reporter.js";

const THROW = { throwOnError: true };
/** How much of a conversation's past goes into the transcript. Reading more would hold up the start. */
const MAX_PAST_MESSAGES = 1000;
const NO_GATE = { variant: "error", message: "AgentWire's gate did not load, so tools are off.", duration: 60_000 };

/** OpenCode's own `--session` and `--fork` would go on working in the directory where the conversation began. */
async function open({ client, route }, { conversation, fork, directory }) {
  const source = { sessionID: conversation };
  const { data } = await (fork ? client.session.fork(source, THROW) : client.session.get(source, THROW));
  const sessionID = data.id;
  if (data.directory !== directory) {
    await client.experimental.controlPlane.moveSession({ sessionID, destination: { directory } }, THROW);
  }
  route.navigate("session", { sessionID });
  return sessionID;
}

async function reportPast(client, reporter, sessionID) {
  const follow = (type, properties) =>
    reporter.follow({ type, properties: { sessionID, ...properties } }, { past: true });
  const { data: messages = [] } = await client.session.messages({ sessionID, limit: MAX_PAST_MESSAGES });
  for (const { info, parts } of messages) {
    follow("message.updated", { info });
    for (const part of parts) follow("message.part.updated", { part });
  }
}

async function tui(api, options) {
  const { client } = api;
  const { data: config } = await client.config.get({}, THROW);
  // Our silence leaves the gate unverified.
  if (config.permission?.[options.lock]) return api.ui.toast(NO_GATE);

  const reporter = new Reporter(connect(options, options.directory, config), (sessionID) =>
    client.session.get({ sessionID }),
  );
  const sessionID = options.conversation ? await open(api, options).catch(() => undefined) : undefined;
  if (sessionID) await reportPast(client, reporter, sessionID);
  reporter.report("ready", { sessionID, lost: Boolean(options.conversation && !sessionID) });
  await reporter.settled();
}

export default { id: "agentwire", tui };

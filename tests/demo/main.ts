// `make demo`: the real server and the real Claude Code CLI, with a scripted model in place of an API key.
import { randomBytes } from "node:crypto";
import { ADMIN, Server } from "../harness/server.ts";
import { bash, type ModelRequest, ScriptedModel, type Step } from "../model/index.ts";

function reportOutcome({ results: [result] }: ModelRequest): Step {
  const outcome = result?.isError ? "The command did not run. I was told" : "You allowed it, and it printed";
  return { text: `${outcome}:\n\n${result?.text}\n\nType anything, and I will ask again.`, pieceDelayMs: 20 };
}

const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
});

const model = await ScriptedModel.start([
  {
    text: "I am a scripted model, so I always do the same: I write a file. That needs your approval.",
    pieceDelayMs: 20,
    ...bash("echo 'Hello from AgentWire' | tee -a hello.txt"),
  },
  reportOutcome,
]);
// Other people on this machine can reach the port, and a login is shell access.
const password = randomBytes(8).toString("hex");
const server = new Server({ model, env: { AGENTWIRE_ADMIN_PASSWORD: password, AGENTWIRE_SANDBOX__OFFLINE: "true" } });

async function present(): Promise<void> {
  await server.start();
  const admin = await server.signIn(ADMIN.email, password);
  await admin.createInstance({ name: "demo", agent_type: "claude", prompt: "Write a greeting to a file." });
  await admin.pendingRequest();
  console.log(`
Claude Code is waiting for your approval.

  Open      ${server.url}
  Email     ${ADMIN.email}
  Password  ${password}

Ctrl-C ends the demo and removes ${server.dir}`);
  await interrupted;
}

try {
  await Promise.race([present(), interrupted]);
} finally {
  await server.dispose();
  await model.stop();
}
// An interrupted start may still be polling.
process.exit();

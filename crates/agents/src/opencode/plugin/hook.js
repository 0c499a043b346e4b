// The plugins reach the runner through the same hook program as every other agent.
import { spawn } from "node:child_process";

/** What both plugins need to call the hook. `config` is OpenCode's merged settings. */
export const connect = ({ hook, socket }, directory, config) => ({
  hook,
  socket,
  context: { directory, servers: Object.keys(config.mcp ?? {}) },
});

/** Gives the hook's reply. Any failure rejects. */
export function runHook({ hook, socket, context }, payload, signal) {
  return new Promise((resolve, reject) => {
    const child = spawn(hook, [socket], { env: {}, signal, stdio: ["pipe", "pipe", "ignore"] });
    const chunks = [];
    child.on("error", reject);
    child.on("close", (code) => (code === 0 ? resolve(Buffer.concat(chunks).toString()) : reject(new Error(code))));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", reject);
    child.stdin.end(JSON.stringify({ ...context, ...payload }));
  });
}

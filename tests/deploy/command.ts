import { execFile } from "node:child_process";

/** Gives a command's output, or throws with its complaint. It does not block, since the model is in this process. */
export function command([program = "", ...args]: string[], input = ""): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20 }, (error, stdout) =>
      error ? reject(new Error(`${error.message}${stdout}`)) : resolve(stdout),
    );
    // A command that reads nothing may have ended already.
    child.stdin?.on("error", () => {}).end(input);
  });
}

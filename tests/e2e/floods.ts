// Ways for one user to keep a server busy. Each gives one attempt, for a caller to repeat.
import http from "node:http";
import type { Server, User } from "../harness/index.ts";

export interface Flood {
  /** How many attempts are under way at once. */
  width: number;
  attempt: () => Promise<number>;
}

export function floodsOf(server: Server, user: User): Record<string, Flood> {
  const agent = new http.Agent({ keepAlive: true });
  const call = (path: string, json?: object) => {
    const body = json && Buffer.from(JSON.stringify(json));
    const headers = { authorization: `Bearer ${user.token}`, "content-type": "application/json" };
    const options = { agent, headers, method: body ? "POST" : "GET", localAddress: user.options.from };
    return () =>
      new Promise<number>((resolve, reject) => {
        const answered = (answer: http.IncomingMessage) =>
          answer.resume().on("end", () => resolve(answer.statusCode ?? 0));
        http
          .request(server.url + path, options, answered)
          .on("error", reject)
          .end(body);
      });
  };
  const write = {
    operation: "Write",
    timeout: 1,
    details: { file_path: "big.txt", content: "a line\n".repeat(700_000) },
  };
  const nested = `${"for a in 1 2 3 4; do ".repeat(8)}ls${"; done".repeat(8)}`;
  return {
    lists: { width: 256, attempt: call("/api/audit") },
    "5 MB writes": { width: 4, attempt: call("/api/permissions/request?wait=0", write) },
    "costly shell lines": { width: 32, attempt: call("/api/rules/try", { command: nested }) },
    sockets: { width: 64, attempt: async () => (await user.handshake("/api/events")).status },
    logins: { width: 64, attempt: call("/api/auth/login", { email: user.email, password: "not the password" }) },
  };
}

/** Keeps a flood up while `meanwhile` runs, from its first answer on. Gives the statuses that it got. */
export async function during({ width, attempt }: Flood, meanwhile: () => Promise<unknown>): Promise<number[]> {
  const statuses = [await attempt()];
  let isOver = false;
  const lanes = Array.from({ length: width }, async () => {
    while (!isOver) statuses.push(await attempt());
  });
  try {
    await meanwhile();
  } finally {
    isOver = true;
    await Promise.all(lanes);
  }
  return statuses;
}

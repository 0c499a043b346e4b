import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { type AddressInfo, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { buffer } from "node:stream/consumers";
import type { Hold } from "../model/index.ts";

/** What repositories whose names start with `private` ask for. */
export const GIT_TOKEN = "the-git-token-of-a-test";

const portOf = (server: Server) => (server.address() as AddressInfo).port;

/** Real git repositories on loopback, served by `git http-backend` over HTTP and HTTPS, and by Dropbear over SSH. */
export class GitHost {
  readonly dir = mkdtempSync(join(tmpdir(), "git-"));
  /** While set, a pack is sent only in part until this is released. */
  hold: Hold | undefined;
  readonly #env = { PATH: "/usr/bin:/bin:/usr/sbin", HOME: this.dir };
  readonly #login = basename(this.dir).toLowerCase();
  readonly #sessions = new Set<ChildProcess>();
  readonly #http = http.createServer((request, response) => this.#serve(request, response));
  readonly #https = https.createServer((request, response) => this.#serve(request, response));
  readonly #ssh = createServer({ pauseOnConnect: true }, (socket) => {
    const args = ["-i", "-s", "-r", join(this.dir, "host-key")];
    this.#sessions.add(spawn("dropbear", args, { env: this.#env, stdio: [socket, socket, "ignore"] }));
    socket.destroy();
  });

  static async start(): Promise<GitHost> {
    const host = new GitHost();
    // The account is root under another name, and exists only in the tests' own /etc.
    host.sh(`
      git config --global user.name Upstream; git config --global user.email upstream@example.com
      git config --global init.defaultBranch main; git config --global http.receivepack true
      openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=git -addext subjectAltName=IP:127.0.0.1
      dropbearkey -t ed25519 -f host-key; mkdir .ssh
      useradd --non-unique --uid 0 --gid 0 --no-create-home --home-dir "$PWD" --shell /bin/sh ${host.#login}`);
    host.#https.setSecureContext({ key: readFileSync(join(host.dir, "key.pem")), cert: host.certificate });
    await Promise.all(host.#servers.map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
    return host;
  }

  get ports(): number[] {
    return this.#servers.map(portOf);
  }

  get certificate(): string {
    return readFileSync(join(this.dir, "cert.pem"), "utf8");
  }

  url(name: string, scheme: "http" | "https" | "ssh" = "http"): string {
    if (scheme === "ssh") return `ssh://${this.#login}@127.0.0.1:${portOf(this.#ssh)}${this.dir}/${name}.git`;
    return `${scheme}://127.0.0.1:${portOf(scheme === "http" ? this.#http : this.#https)}/${name}.git`;
  }

  /** Makes a repository, with one commit unless there are no files, and gives its HTTP address. */
  create(name: string, files: Record<string, string | Buffer>): string {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.dir, name, path)), { recursive: true });
      writeFileSync(join(this.dir, name, path), content);
    }
    const commit = Object.keys(files).length > 0 ? `git -C ${name} add .; git -C ${name} commit -m First` : "";
    this.sh(`git init ${name}\n${commit}\ngit clone --bare ${name} ${name}.git`);
    return this.url(name);
  }

  authorize(publicKey: string): void {
    appendFileSync(join(this.dir, ".ssh/authorized_keys"), `${publicKey}\n`);
  }

  /** Runs a script beside the repositories. */
  sh(script: string): string {
    return execFileSync("bash", ["-ec", script], {
      cwd: this.dir,
      env: this.#env,
      encoding: "utf8",
      stdio: "pipe",
    }).trim();
  }

  stop(): void {
    for (const session of this.#sessions) session.kill();
    for (const server of this.#servers) server.close();
    this.#http.closeAllConnections();
    this.#https.closeAllConnections();
    rmSync(this.dir, { recursive: true });
  }

  get #servers(): Server[] {
    return [this.#http, this.#https, this.#ssh];
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = "", query = ""] = (request.url ?? "").split("?");
    const login = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
    if (path.startsWith("/private") && !login.endsWith(`:${GIT_TOKEN}`)) {
      response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
      return;
    }
    const env = {
      ...this.#env,
      GIT_PROJECT_ROOT: this.dir,
      GIT_HTTP_EXPORT_ALL: "1",
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backend.stdin).on("error", () => response.destroy());
    const answer = await buffer(backend.stdout);
    const split = answer.indexOf("\r\n\r\n");
    const lines = answer.subarray(0, split).toString().split("\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
    response.writeHead(Number.parseInt(Status, 10), headers);

    const body = answer.subarray(split + 4);
    const half = body.length >> 1;
    response.write(body.subarray(0, half));
    if (request.method === "POST") await this.hold?.wait();
    response.end(body.subarray(half));
  }
}

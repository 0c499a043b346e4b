import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "./client.ts";
import { Program } from "./program.ts";
import { REPOSITORY, type ServerOptions } from "./server.ts";
import { until } from "./until.ts";

/** The names in the examples, which run as they are. The tests' own /etc leads this one to loopback. */
const HOST = "example.com";
const CERTIFICATE_DIR = `/etc/ssl/${HOST}`;
/** scripts/setup unpacks the proxies here, where they start no system service. */
const PATH = ["usr/sbin", "usr/bin"].map((dir) => join(REPOSITORY, "target/proxies", dir)).join(":");

export const PUBLIC_URL = `https://${HOST}/agents`;

/** What each example's first lines ask of the server. */
export const BEHIND_PROXY = {
  listen: "127.0.0.1:8765",
  config: `server:\n  public_url: ${PUBLIC_URL}\n  trusted_proxies: [127.0.0.1]\n`,
} satisfies ServerOptions;

/** Each prepares what its package and its operator would, and gives its command and the certificate to trust. */
const PROXIES = {
  nginx(dir: string) {
    mkdirSync(CERTIFICATE_DIR, { recursive: true });
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST} -out fullchain.pem -keyout key.pem`;
    execFileSync("openssl", request.split(" "), { cwd: CERTIFICATE_DIR, stdio: "pipe" });
    const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) => `${it}_temp_path ${dir};`);
    const http = `access_log off; ${temporary.join(" ")} include "${join(REPOSITORY, "deploy/nginx.conf")}";`;
    writeFileSync(join(dir, "main"), `daemon off; pid ${dir}/pid; error_log stderr; events {} http { ${http} }`);
    return { command: ["nginx", "-e", "stderr", "-c", join(dir, "main")], ca: `${CERTIFICATE_DIR}/fullchain.pem` };
  },
  caddy(dir: string) {
    // An authority of its own, in place of a public one.
    const options = "{\nadmin off\nlocal_certs\nskip_install_trust\n}";
    writeFileSync(join(dir, "Caddyfile"), `${options}\nimport "${join(REPOSITORY, "deploy/Caddyfile")}"\n`);
    return { command: ["caddy", "run"], ca: join(dir, ".local/share/caddy/pki/authorities/local/root.crt") };
  },
};

export type ProxyName = keyof typeof PROXIES;

/** Runs a test's body behind the real proxy, on its example from deploy/. The body gets the certificate to trust. */
export async function behind(name: ProxyName, body: (ca: string) => Promise<void>): Promise<void> {
  const [dir, hosts] = [mkdtempSync(join(tmpdir(), "proxy-")), readFileSync("/etc/hosts", "utf8")];
  const { command, ca } = PROXIES[name](dir);
  writeFileSync("/etc/hosts", `${hosts}\n127.0.0.1 ${HOST}\n`);
  const program = new Program(command, { PATH: `${PATH}:${process.env.PATH}`, HOME: dir }, dir);
  const redirects = async () => new Client(PUBLIC_URL, { ca: readFileSync(ca, "utf8") }).send("GET", "");
  try {
    await until(`${name} to answer`, () => {
      if (!program.isRunning) throw new Error(`${name} ended: ${program.stderr}`);
      return redirects().catch(() => undefined);
    });
    await body(readFileSync(ca, "utf8"));
  } finally {
    await program.kill(name === "nginx" ? "SIGTERM" : "SIGKILL");
    writeFileSync("/etc/hosts", hosts);
    rmSync(dir, { recursive: true });
  }
}

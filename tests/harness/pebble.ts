import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client } from "./client.ts";
import { Program } from "./program.ts";
import { freshAddress } from "./server.ts";
import { until } from "./until.ts";

/** Where the authority looks for each kind of answer. */
export const TLS_PORT = 8443;
export const HTTP_PORT = 8080;

/** Let's Encrypt's test authority, and a name server for it that gives every name the address `target`. */
export class Pebble {
  /** For the server under test to listen on. */
  readonly target = freshAddress();
  readonly #host = freshAddress();
  readonly #dir = mkdtempSync(join(tmpdir(), "pebble-"));
  readonly #programs: Program[] = [];
  /** What `tls.acme` needs to use it. */
  readonly settings = { directory: `https://${this.#host}:14000/dir`, ca_file: join(this.#dir, "cert.pem") };
  /** Takes `set-txt` and `clear-txt`. */
  readonly dnsApi = `http://${this.#host}:8055`;

  constructor() {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble -out cert.pem -keyout key.pem -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:${this.#host}`;
    execFileSync("openssl", request.split(" "), { cwd: this.#dir, stdio: "pipe" });
  }

  /** Gives the root of the certificates that it issues, which is new at every start. */
  async start(lifeSeconds: number): Promise<string> {
    const host = this.#host;
    const pebble = {
      listenAddress: `${host}:14000`,
      managementListenAddress: `${host}:15000`,
      certificate: "cert.pem",
      privateKey: "key.pem",
      httpPort: HTTP_PORT,
      tlsPort: TLS_PORT,
      certificateValidityPeriod: lifeSeconds,
    };
    writeFileSync(join(this.#dir, "config.json"), JSON.stringify({ pebble }));
    // Every order is checked afresh, and none fails by chance.
    const env = { PATH: process.env.PATH, PEBBLE_VA_NOSLEEP: "1", PEBBLE_AUTHZREUSE: "0", PEBBLE_WFE_NONCEREJECT: "0" };
    const dns = `-dns01=${host}:8053 -management=${host}:8055 -defaultIPv4=${this.target} -defaultIPv6= -http01= -https01= -tlsalpn01=`;
    for (const command of [`pebble-challtestsrv ${dns}`, `pebble -config config.json -dnsserver ${host}:8053`]) {
      this.#programs.push(new Program(command.split(" "), env, this.#dir));
    }
    const ca = readFileSync(this.settings.ca_file, "utf8");
    const get = (url: string) => new Client(url, { ca }).send("GET", "").catch(() => undefined);
    const printed = () => this.#programs.map(({ stdout, stderr }) => stdout + stderr).join("");
    const root = await until(
      () => `Pebble to listen:\n${printed()}`,
      async () =>
        (await get(this.dnsApi)) && (await get(this.settings.directory)) && get(`https://${host}:15000/roots/0`),
    );
    return root.text;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#programs.splice(0).map((program) => program.kill("SIGKILL")));
  }
}

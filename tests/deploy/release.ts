import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { TestInfo } from "@playwright/test";
import {
  ADMIN,
  attachLogOnFailure,
  test as base,
  freshAddress,
  REPOSITORY,
  ScriptedModel,
  User,
  until,
} from "../harness/index.ts";
import { command } from "./command.ts";
import { Deployment } from "./deployment.ts";
import { create, kubectl, list, NODE, type Pod, type Resource } from "./kubectl.ts";

export const CHART = join(REPOSITORY, "deploy/helm/agentwire");
export const METRICS_TOKEN = "token-of-the-scraper";

const secret = (namespace: string, name: string, stringData: Record<string, string>, type = "Opaque") => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { namespace, name },
  type,
  stringData,
});

/** The chart, installed with namespaces, a database and a host name of its own, and reached through its Ingress. */
export class Release extends Deployment {
  readonly runnerNamespace: string;

  private constructor(
    readonly namespace: string,
    url: string,
    ca: string,
  ) {
    super(url, { ca });
    this.runnerNamespace = `${namespace}-runners`;
  }

  /** Does what docs/kubernetes.md has an operator do before `helm install`. */
  static async prepare(subPath = ""): Promise<Release> {
    const name = `aw-${randomUUID().slice(0, 8)}`;
    const host = `${name}.test`;
    appendFileSync("/etc/hosts", `127.0.0.1 ${host}\n`);
    const key = await command("openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256".split(" "));
    const request = `openssl req -x509 -key <(echo "$KEY") -subj /CN=${host} -addext subjectAltName=DNS:${host}`;
    const certificate = await command(["env", `KEY=${key}`, "bash", "-c", request]);
    await command(["psql", `${process.env.E2E_DATABASE}/postgres`, "-Xc", `create database "${name}"`]);
    const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
    await create(
      { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } },
      secret(name, "agentwire-database", { url: `${process.env.E2E_DATABASE}/${name}` }),
      secret(name, "agentwire-key", { "secret.key": randomBytes(32).toString("base64") }),
      secret(name, "agentwire-admin", ADMIN),
      secret(name, "agentwire-metrics", { token: METRICS_TOKEN }),
      secret(name, "agentwire-tls", { "tls.crt": certificate, "tls.key": key }, "kubernetes.io/tls"),
    );
    return new Release(name, `https://${host}${subPath}`, certificate);
  }

  async install(model: ScriptedModel, values: object = {}): Promise<this> {
    // The one node may have only two cores. Equal requests keep busy servers from starving a runner.
    const resources = { requests: { cpu: "50m", memory: "64Mi" } };
    const usual = {
      image: { repository: "agentwire", tag: "latest" },
      publicUrl: this.url,
      trustedProxies: [NODE],
      secrets: { admin: { name: "agentwire-admin" } },
      ingress: { tlsSecret: "agentwire-tls" },
      config: { auth: { access_token_seconds: 3600 }, sandbox: { pass_env: Object.keys(model.environment) } },
      server: { env: Object.entries(model.environment).map(([name, value]) => ({ name, value })), resources },
      runners: { resources },
      networkPolicy: { runnerEgress: [{ to: [{ ipBlock: { cidr: `${NODE}/32` } }], ports: [{ port: model.port }] }] },
    };
    await this.#helm("install", setting(values), usual);
    return this;
  }

  /** Changes values, named as in `{ "runners.idleSeconds": 10 }`, and waits until only new servers are left. */
  upgrade(values: object): Promise<void> {
    return this.#helm("upgrade", ["--reuse-values", ...setting(values)], {});
  }

  /** Each from an address of its own, so that no test spends another's sign-in allowance. */
  override signIn(email: string, password: string): Promise<User> {
    return new Deployment(this.url, { ...this.options, from: freshAddress() }).signIn(email, password);
  }

  servers(): Promise<Pod[]> {
    return list("pods", `--namespace=${this.namespace}`);
  }

  /** The same login at one replica, past the Ingress and the Service. */
  at(server: Pod, user: User): User {
    const subPath = new URL(this.url).pathname.replace(/\/$/, "");
    return new User(`http://${server.status.podIP}:8765${subPath}`, user, {});
  }

  async podOf(user: User): Promise<Pod | undefined> {
    return (await list<Pod>("pods", ...this.#of(user)))[0];
  }

  async volumeOf(user: User): Promise<Resource | undefined> {
    return (await list("persistentvolumeclaims", ...this.#of(user)))[0];
  }

  /** Runs a script in a user's pod, outside any instance. */
  async exec(user: User, script: string): Promise<string> {
    const pod = `${(await this.podOf(user))?.metadata.name}`;
    return kubectl("exec", pod, `--namespace=${this.runnerNamespace}`, "--", "sh", "-c", script);
  }

  /** Waits until the servers that should run are the only ones, and the Ingress leads to them. */
  async settled(): Promise<void> {
    await kubectl("rollout", "status", "deployment/agentwire", `--namespace=${this.namespace}`, "--timeout=5m");
    await until(
      "old servers to end",
      async () => !(await this.servers()).some((pod) => pod.metadata.deletionTimestamp),
    );
    await until("the Ingress", async () => (await this.send("GET", "/readyz").catch(() => undefined))?.status === 200);
  }

  /** The state of both namespaces, and the log of every pod in them. */
  async report(): Promise<string> {
    const parts = [this.namespace, this.runnerNamespace].flatMap((namespace) => [
      ["get", "pods,persistentvolumeclaims,events", `--namespace=${namespace}`],
      ["logs", "--selector=app.kubernetes.io/name", "--prefix", "--tail=500", "--ignore-errors", `-n=${namespace}`],
    ]);
    return (await Promise.all(parts.map((args) => kubectl(...args).catch(String)))).join("\n");
  }

  async remove(): Promise<void> {
    await kubectl("delete", "namespace", this.namespace, this.runnerNamespace, "--ignore-not-found", "--wait=false");
  }

  #of(user: User): string[] {
    return [`--namespace=${this.runnerNamespace}`, `--selector=agentwire.dev/user=${user.id}`];
  }

  async #helm(action: string, flags: string[], values: object): Promise<void> {
    const helm = ["helm", action, "agentwire", CHART, `--namespace=${this.namespace}`, "--values=-", ...flags];
    await command(helm, JSON.stringify(values));
    await this.settled();
  }
}

function setting(values: object): string[] {
  return Object.entries(values).map(([key, value]) => `--set-json=${key}=${JSON.stringify(value)}`);
}

async function reportOnFailure(info: TestInfo, release: Release): Promise<void> {
  if (info.status === info.expectedStatus) return;
  await attachLogOnFailure(info, `${release.namespace}.log`, await release.report());
}

interface TestFixtures {
  /** Two replicas, shared with other tests. `user` and `other` are new accounts on it. */
  release: Release;
  /** Installs a release for this test alone, with values named as in `{ "server.replicas": 1 }`. */
  install: (values?: object, subPath?: string) => Promise<Release>;
}

async function freshUser({ release }: { release: Release }, use: (user: User) => Promise<void>): Promise<void> {
  const user = await release.createUser();
  await use(user);
  if ((await user.api.GET("/api/me")).response.ok) await user.stopInstances();
}

export const test = base.extend<TestFixtures, { sharedRelease: Release }>({
  model: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
    async ({}, use) => {
      const model = await ScriptedModel.start(undefined, NODE);
      await use(model);
      await model.stop();
    },
    { scope: "worker" },
  ],

  sharedRelease: [
    async ({ model }, use) => {
      const release = await Release.prepare();
      try {
        // On a loaded machine, the Ingress is slow to notice a server that stops.
        await release.install(model, { "metrics.enabled": true, "server.drain.delay": 15 }).catch(async (error) => {
          throw new Error(`${error}\n${await release.report()}`);
        });
        await use(release);
      } finally {
        await release.remove();
      }
    },
    { scope: "worker", timeout: 600_000 },
  ],

  release: async ({ sharedRelease }, use, info) => {
    await use(sharedRelease);
    await reportOnFailure(info, sharedRelease);
  },

  user: freshUser,
  other: freshUser,

  install: async ({ model }, use, info) => {
    const releases: Release[] = [];
    await use(async (values, subPath) => {
      const release = await Release.prepare(subPath);
      releases.push(release);
      return release.install(model, values);
    });
    for (const release of releases) {
      await reportOnFailure(info, release);
      await release.remove();
    }
  },
});

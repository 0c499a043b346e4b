import { bash, Client, expect, freshAddress, ok, type Terminal, type User, until } from "../harness/index.ts";
import { command } from "./command.ts";
import { allowAndDeny, expectPortal, mainJob, run } from "./deployment.ts";
import { create, kubectl, list, NODE, type Pod } from "./kubectl.ts";
import { withPoliciesEnforced } from "./network-policy.ts";
import { METRICS_TOKEN, type Release, test } from "./release.ts";

/** Outside every private network. It is an address of the box's own loopback device. */
const PUBLIC_ADDRESS = "203.0.113.1";
const RESTART_MS = 480_000;

async function replicas(release: Release, user: User): Promise<[User, User]> {
  const servers = await release.servers();
  expect(servers).toHaveLength(2);
  return servers.map((server) => release.at(server, user)) as [User, User];
}

const output = async (terminal: Terminal, script: string) => (await run(terminal, script)).output;

test("two users get a pod and a volume each, and their terminals work through the Ingress", async ({
  release,
  user,
  other,
}) => {
  await expectPortal(release);
  expect(await release.podOf(user)).toBeUndefined();
  const [mine, theirs] = await Promise.all([user.shell(), other.shell()]);
  const pods = [await release.podOf(user), await release.podOf(other)];
  const volumes = [await release.volumeOf(user), await release.volumeOf(other)];
  expect(new Set([...pods, ...volumes].flatMap((it) => it?.metadata.uid ?? [])).size).toBe(4);

  expect(await output(mine.terminal, "echo mine > ~/note; hostname")).toBe(pods[0]?.metadata.name);
  expect(await output(theirs.terminal, "hostname; find ~ -name note")).toBe(pods[1]?.metadata.name);
  await expect(release.exec(user, "ls /run/secrets")).rejects.toThrow("No such file");
  expect(pods[0]?.spec.containers[0]?.resources).toMatchObject({ limits: { cpu: "4", memory: "8Gi" } });
});

test("a request that is raised on one replica is decided on the other, and both serve a terminal", async ({
  release,
  user,
  model,
}) => {
  const [first, second] = await replicas(release, user);
  const events = await second.events();
  const agent = await mainJob(first, model, second);
  await events.next("permission.requested", ({ instance_id }) => instance_id === agent);
  await allowAndDeny(second, agent, model, first);

  const answer = ok(first.api.POST("/api/permissions/request", { body: { operation: "deploy", timeout: 600 } }));
  await second.decide((await second.pendingRequest()).id, "allow");
  expect(await answer).toMatchObject({ granted: true });

  const shell = await first.shell();
  const watching = await second.terminal(shell.instance.id);
  watching.type("echo $((6 * 7))nd\r");
  await Promise.all([shell.terminal, watching].map((terminal) => terminal.waitForText("42nd")));
});

test("a rolling restart of the servers ends no agent, loses no request and fails no call", async ({
  release,
  user,
  model,
}) => {
  const { id } = await user.startInstance({ agent_type: "claude" });
  const shell = await user.shell();
  const servers = await release.servers();
  const agentProcess = () => release.exec(user, "ps -o pid=,lstart= -C claude,claude.exe");
  const before = await agentProcess();
  const play = model.script([bash("touch after-restart && ls after-*"), { text: "Done." }]);
  await user.prompt(id, play.prompt);
  const request = await user.pendingRequest(id);

  let restarted = false;
  const statuses = new Set<number>();
  const keepCalling = async () => {
    statuses.add((await user.send("GET", `/api/instances/${id}/output`)).status);
    return restarted;
  };
  await kubectl("rollout", "restart", "deployment/agentwire", `--namespace=${release.namespace}`);
  const restart = release.settled().finally(() => {
    restarted = true;
  });
  await Promise.all([restart, until("the restart", keepCalling, RESTART_MS)]);
  expect(statuses).toEqual(new Set([200]));
  const uids = [...servers, ...(await release.servers())].map(({ metadata }) => metadata.uid);
  expect(new Set(uids).size).toBe(4);

  await user.decide(request.id, "allow");
  expect((await user.waitForTurn(id)).last_turn?.outcome).toBe("completed");
  expect(play.results).toMatchObject([{ text: "after-restart" }]);
  expect(await agentProcess()).toBe(before);
  expect(await output(await user.terminal(shell.instance.id), "echo alive")).toBe("alive");
});

test("a deleted runner pod comes back with its home, and its agent resumes", async ({ release, user, model }) => {
  const agent = await mainJob(user, model);
  const shell = await user.shell();
  await run(shell.terminal, "umask 077; echo kept > ~/note");
  const pod = await release.podOf(user);
  await kubectl("delete", "pod", `${pod?.metadata.name}`, `--namespace=${release.runnerNamespace}`);
  await user.waitForInstance(agent, { status: "stopped" });

  expect(await output((await user.shell()).terminal, "cat ~/note; stat -c %a ~/note")).toBe("kept\n600");
  expect((await release.podOf(user))?.metadata.uid).not.toBe(pod?.metadata.uid);
  await user.act(agent, "restart");
  await user.waitForInstance(agent, { status: "running" });
  await user.waitForOutput(agent, "Done.");
  await allowAndDeny(user, agent, model);
});

test("the runners' namespace refuses a pod that is not `restricted`", async ({ release }) => {
  const metadata = { name: "plain", namespace: release.runnerNamespace };
  const spec = { containers: [{ name: "plain", image: "agentwire", imagePullPolicy: "Never" }] };
  await expect(create({ apiVersion: "v1", kind: "Pod", metadata, spec })).rejects.toThrow('PodSecurity "restricted');
});

test("a server has no right outside the runners' namespace, and cannot read Secrets or enter pods in it", async ({
  release,
}) => {
  const rights = async (account: string, namespace: string) => {
    const as = `--as=system:serviceaccount:${release.namespace}:${account}`;
    const table = await kubectl("auth", "can-i", "--list", "--no-headers", as, `--namespace=${namespace}`);
    return table.split("\n").map((row) => row.replaceAll(/\[\]|\s+/g, " ").replaceAll(/ +/g, " "));
  };
  const granted = async (namespace: string) => {
    const everyones = await rights("default", namespace);
    return (await rights("agentwire", namespace)).filter((right) => !everyones.includes(right)).sort();
  };
  expect(await granted(release.namespace)).toEqual([]);
  expect(await granted(release.runnerNamespace)).toEqual([
    "persistentvolumeclaims [get create delete]",
    "pods [get list create delete]",
    "pods/resize [patch]",
    "secrets [create]",
  ]);
});

test("the NetworkPolicy leaves a user's pod DNS, the internet and the listed hosts", async ({
  release,
  user,
  other,
  model,
}) => {
  const [{ terminal }] = await Promise.all([user.shell(), other.shell()]);
  await command(["ip", "address", "replace", `${PUBLIC_ADDRESS}/32`, "dev", "lo"]);
  const targets = {
    internet: `${PUBLIC_ADDRESS}/6443`,
    model: `${NODE}/${model.port}`,
    database: `${NODE}/5432`,
    kubernetes: "kubernetes.default.svc/443",
    server: `agentwire.${release.namespace}.svc/80`,
    neighbour: `${(await release.podOf(other))?.status.podIP}/7420`,
  };
  const reached = async () => {
    const tries = Object.entries(targets).map(([name, at]) => `timeout 10 bash -c '</dev/tcp/${at}' && echo ${name} &`);
    return (await output(terminal, `${tries.join("\n")}\nwait`)).split("\n").sort();
  };
  expect(await reached()).toEqual(Object.keys(targets).sort());

  await withPoliciesEnforced(async () => {
    expect(await reached()).toEqual(["internet", "model"]);
    expect(await output(terminal, "getent hosts kubernetes.default.svc")).toContain("10.96.0.1");
    const [first, second] = await replicas(release, user);
    await mainJob(first, model, second);
  });
});

test("the disruption budget keeps one server through a drain", async ({ release }) => {
  const evict = ({ metadata: { name, namespace } }: Pod) => {
    const eviction = JSON.stringify({ apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } });
    return command(
      ["kubectl", "create", `--raw=/api/v1/namespaces/${namespace}/pods/${name}/eviction`, "-f-"],
      eviction,
    );
  };
  const [first, second] = (await release.servers()) as [Pod, Pod];
  await until("the budget to count both servers", async () => {
    const budgets = await list<{ status: { disruptionsAllowed: number } }>("pdb", `--namespace=${release.namespace}`);
    return budgets[0]?.status.disruptionsAllowed === 1;
  });
  await kubectl("cordon", "localhost");
  try {
    await evict(first);
    await expect(evict(second)).rejects.toThrow("disruption budget");
  } finally {
    await kubectl("uncordon", "localhost");
  }
  await release.settled();
});

test("metrics need their token and their own port, and logs are JSON", async ({ release }) => {
  const [server] = (await release.servers()) as [Pod];
  const scrape = (token?: string) =>
    new Client(`http://${server.status.podIP}:9464`, { token }).send("GET", "/metrics");
  expect((await scrape()).status).toBe(401);
  expect((await scrape(METRICS_TOKEN)).text).toContain("agentwire_");
  const outside = new Client(release.url, { ...release.options, token: METRICS_TOKEN });
  expect((await outside.send("GET", "/metrics")).text).not.toContain("agentwire_");

  const log = await kubectl("logs", server.metadata.name, `--namespace=${release.namespace}`);
  const lines = log.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line)).filter(({ level }) => level === "ERROR")).toEqual([]);
  expect(log).not.toMatch(/unknown (key|setting)/i);
});

test("under a sub-path, the printed link makes the admin, and homes outlive the release", async ({
  install,
  model,
}) => {
  const release = await install({ "secrets.admin.name": "" }, "/agents");
  const notes = await command(["helm", "get", "notes", "agentwire", `--namespace=${release.namespace}`]);
  const links = await command(["bash", "-c", /kubectl logs.*/.exec(notes)?.[0] ?? "false"]);
  const [page, secret = ""] = (links.split("\n")[0] as string).split("#");
  expect(page).toBe(`${release.url}/setup`);
  const account = { name: "Admin", email: "first@example.com", password: "a password for the first admin" };
  const visitor = new Client(release.url, { ...release.options, from: freshAddress() });
  await ok(visitor.api.POST("/api/setup", { body: { secret, ...account } }));
  await expectPortal(release);
  const admin = await release.signIn(account.email, account.password);
  const shell = await admin.shell();
  await run(shell.terminal, "echo kept > ~/note");

  await command(["helm", "uninstall", "agentwire", `--namespace=${release.namespace}`, "--wait"]);
  expect(await list("networkpolicies", `--namespace=${release.runnerNamespace}`)).toHaveLength(1);
  await release.install(model, { "server.replicas": 1 });
  expect(await output(await admin.terminal(shell.instance.id), "cat ~/note")).toBe("kept");
});

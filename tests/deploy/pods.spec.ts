import { connect } from "node:tls";
import { byId, expect, expectProblem, ok, type Terminal, type User, until, untilText } from "../harness/index.ts";
import { command } from "./command.ts";
import { run } from "./deployment.ts";
import { kubectl, list, type Pod } from "./kubectl.ts";
import { type Release, test } from "./release.ts";

const output = async (terminal: Terminal, script: string) => (await run(terminal, script)).output;

const messageOf = (user: User, id: string, wanted: RegExp) =>
  untilText(async () => (await user.instance(id)).status_message ?? "", wanted);

async function inPod(pod: Pod | undefined, ...command: string[]): Promise<string> {
  return kubectl("exec", `--namespace=${pod?.metadata.namespace}`, `${pod?.metadata.name}`, "--", ...command);
}

const runnerPods = (release: Release) => list<Pod>("pods", `--namespace=${release.runnerNamespace}`);

test("an idle pod goes and its volume stays, but a pod with an instance stays", async ({ install }) => {
  const release = await install({ "runners.idleSeconds": 10 });
  const [user, other] = [await release.createUser(), await release.createUser()];
  const { instance: kept } = await other.shell();
  const { instance, terminal } = await user.shell();
  await run(terminal, "echo kept > ~/note");
  const [volume, busy] = [await release.volumeOf(user), await release.podOf(other)];
  await user.act(instance.id, "stop");
  await until("the pod to go", async () => !(await release.podOf(user)));

  expect((await release.podOf(other))?.metadata.uid).toBe(busy?.metadata.uid);
  expect((await other.instance(kept.id)).status).toBe("running");
  await user.act(instance.id, "restart");
  expect(await output(await user.terminal(instance.id), "cat ~/note")).toBe("kept");
  expect((await release.volumeOf(user))?.metadata.uid).toBe(volume?.metadata.uid);
});

test("an instance says why its pod cannot be scheduled or pulled, and starts once it can", async ({ install }) => {
  const label = `example.com/pool-${Date.now()}`;
  const release = await install({
    "server.replicas": 1,
    "runners.image": "localhost/absent:1",
    // So no registry is asked.
    "image.pullPolicy": "Never",
    "runners.podSpec": { nodeSelector: { [label]: "agents" } },
  });
  const user = await release.createUser();
  const create = (name: string) => user.createInstance({ session_type: "bare", name, prompt: "echo $((6 * 7))nd" });
  const first = await create("first");
  expect(first).toMatchObject({ status: "starting", status_message: expect.stringMatching(/cannot be scheduled/) });
  await messageOf(user, first.id, /didn't match Pod's node affinity/);
  expectProblem(await user.send("GET", "/api/agents"), 503, /cannot be scheduled/);
  const [stopped, deleted] = [await create("stopped"), await create("deleted")];
  expect((await user.act(stopped.id, "stop")).status).toBe("stopped");
  await ok(user.api.DELETE("/api/instances/{id}", byId(deleted.id)));

  await kubectl("label", "node", "localhost", `${label}=agents`);
  await messageOf(user, first.id, /image cannot be pulled.*localhost\/absent:1/);

  await release.upgrade({ "runners.image": "" });
  await messageOf(user, first.id, /Its server ended while starting it/);
  await user.act(first.id, "restart");
  await user.waitForInstance(first.id, { status: "running", status_message: null });
  await user.waitForOutput(first.id, "42nd");
  expect((await user.instance(stopped.id)).status).toBe("stopped");
  await kubectl("label", "node", "localhost", `${label}-`);
});

test("an instance waits for a node by itself, in its project's worktree", async ({ release, user }) => {
  const project = await ok(user.api.POST("/api/projects", { body: { name: "shop" } }));
  await kubectl("cordon", "localhost");
  const waiting = await (async () => {
    const pod = await release.podOf(user);
    await kubectl("delete", "pod", `${pod?.metadata.name}`, `--namespace=${release.runnerNamespace}`);
    return user.createInstance({ session_type: "bare", project_id: project.id, branch: "fix" });
  })().finally(() => kubectl("uncordon", "localhost"));
  expect(waiting.status_message).toMatch(/cannot be scheduled.*unschedulable/);
  const placed = await user.waitForInstance(waiting.id, { status: "running" });
  expect(placed).toMatchObject({ project_id: project.id, branch: "fix", status_message: null });
  expect(await output(await user.terminal(placed.id), "git branch --show-current")).toBe("fix");
});

test("an instance reaches the API, but neither its pod's key nor its runner", async ({ release, user }) => {
  const { terminal } = await user.shell();
  const health = 'node -e "fetch(process.env.AGENTWIRE_URL + `/healthz`).then(r => console.log(r.status))"';
  expect(await output(terminal, `for i in 1 2 3; do ${health.replaceAll("`", "'")} & done; wait`)).toBe(
    "200\n200\n200",
  );

  const pod = await release.podOf(user);
  expect(await inPod(pod, "printenv", "AGENTWIRE_POD_IDENTITY")).toContain("PRIVATE KEY");
  const search = "grep -ls 'PRIVATE KE[Y]' /proc/[0-9]*/environ; grep -rls 'PRIVATE KE[Y]' /agentwire /home /tmp /run";
  expect(await output(terminal, search)).toBe("");
  // Outside Landlock, as on a kernel without it.
  await expect(inPod(pod, "cat", "/proc/1/environ")).rejects.toThrow("Permission denied");
  expect((await inPod(pod, "find", "/agentwire", "-type", "s")).trim().split("\n").sort()).toEqual([
    "/agentwire/relay/api.sock",
    "/agentwire/run/gate/hook.sock",
  ]);

  const { certificate: cert, key } = JSON.parse(await inPod(pod, "printenv", "AGENTWIRE_POD_IDENTITY")).papers;
  for (const papers of [{}, { cert, key }]) {
    const options = { rejectUnauthorized: false, ALPNProtocols: ["agentwire-call"], ...papers };
    const socket = connect(7420, pod?.status.podIP, options).resume();
    const refusal = await new Promise((resolve) => socket.once("error", resolve).once("end", resolve));
    expect(String(refusal)).toMatch(/alert (certificate required|unsupported certificate)/);
  }
});

test("a runner that is killed leaves the reason on its instances, and no pod is needed to see it", async ({
  release,
  user,
}) => {
  const { instance } = await user.shell();
  await inPod(await release.podOf(user), "pkill", "-KILL", "--parent", "1").catch(() => {});
  await messageOf(user, instance.id, /its pod failed with code 137/);
  await user.act(instance.id, "restart");
  expect(await output(await user.terminal(instance.id), "echo back")).toBe("back");
});

test("a pod that refuses connections is unreachable, not gone", async ({ release, user }) => {
  const { instance, terminal } = await user.shell();
  terminal.type("kept=yes\r");
  await run(terminal, "true");
  const refuse = `ip daddr ${(await release.podOf(user))?.status.podIP} tcp dport 7420 reject with tcp reset`;
  await command(
    ["nft", "--file=-"],
    `table ip cut {\nchain cut { type filter hook forward priority 0; ${refuse}; }\n}`,
  );
  try {
    await until(
      "the link to be given up",
      async () => (await user.instance(instance.id)).status !== "running",
      120_000,
    );
    expect(await user.instance(instance.id)).toMatchObject({ status: "unreachable" });
  } finally {
    await command(["nft", "delete table ip cut"]);
  }
  await user.waitForInstance(instance.id, { status: "running", status_message: null });
  await user.prompt(instance.id, "echo kept:$kept");
  await user.waitForOutput(instance.id, "kept:yes");
});

test("a limit on memory reaches a running pod and the next one", async ({ release, user }) => {
  const { instance } = await user.shell();
  const admin = await release.admin();
  const limitOf = async () => {
    const script = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null; true";
    return Number(await inPod(await release.podOf(user), "sh", "-c", script)) / 2 ** 20;
  };
  expect(await limitOf()).toBe(8192);
  await ok(admin.api.PUT("/api/users/{id}/limits", { ...byId(user.id), body: { memory_mb: 700 } }));
  await until("the new limit", async () => (await limitOf()) === 700);
  expect((await user.instance(instance.id)).status).toBe("running");

  const pod = await release.podOf(user);
  await kubectl("delete", "pod", `${pod?.metadata.name}`, `--namespace=${release.runnerNamespace}`);
  await messageOf(user, instance.id, /pod/);
  await user.shell();
  expect(await limitOf()).toBe(700);
});

test("offboarding removes the pod, and deleting the files removes the volume and the key", async ({
  release,
  user,
}) => {
  const admin = await release.admin();
  await run(
    (await user.shell()).terminal,
    "mkdir -p ~/locked/in && echo secret > ~/locked/in/note && chmod -R a-w ~/locked",
  );
  const setDisabled = (disabled: boolean) =>
    ok(admin.api.PATCH("/api/users/{id}", { ...byId(user.id), body: { disabled } }));
  await setDisabled(true);
  await until("the pod to go", async () => !(await release.podOf(user)));
  expect(await release.volumeOf(user)).toBeDefined();

  expect((await admin.send("DELETE", `/api/users/${user.id}/files`)).status).toBe(204);
  const selector = [`--namespace=${release.runnerNamespace}`, `--selector=agentwire.dev/user=${user.id}`];
  await until("all to go", async () => (await list("pods,persistentvolumeclaims,secrets", ...selector)).length === 0);
  await setDisabled(false);
  const back = await release.signIn(user.email, user.password);
  expect(await output((await back.shell()).terminal, "ls ~")).toBe("scratch");
  await back.stopInstances();
});

test("the isolation check and doctor tell the truth about the cluster", async ({ release }) => {
  const admin = await release.admin();
  expect((await ok(admin.api.GET("/api/system"))).boundary).toMatchObject({ pods: true, sandboxed: false });
  const before = (await runnerPods(release)).map(({ metadata }) => metadata.uid);
  const unheld = async () => {
    const { crossings } = await ok(admin.api.POST("/api/system/isolation"));
    expect(crossings.map(({ attempt }) => attempt)).toEqual(expect.arrayContaining(["Read its key", "Read its state"]));
    return crossings.filter(({ result }) => ["broken", "untested"].includes(result)).map(({ attempt }) => attempt);
  };
  // This cluster's network plugin ignores NetworkPolicy.
  expect(await unheld()).toEqual(["Connect to their pod"]);
  await until("the throwaway pods to go", async () =>
    (await runnerPods(release)).every(({ metadata }) => before.includes(metadata.uid)),
  );

  const [server] = await release.servers();
  const report = await inPod(server, "sh", "-c", "agentwire doctor; true");
  expect(report).toMatch(/a pod for each user/);
  expect(report).toContain(`the namespace ${release.runnerNamespace} admits runner pods`);
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, REPOSITORY, test } from "../harness/index.ts";
import { command } from "./command.ts";
import { create } from "./kubectl.ts";
import { CHART } from "./release.ts";

const NEEDED = {
  image: { repository: "registry.example.com/agentwire" },
  publicUrl: "https://agents.example.com",
  trustedProxies: ["10.244.0.0/16"],
};

const render = (values: object, name = "agentwire") =>
  command(["helm", "template", name, CHART, "--namespace=charted", "--values=-"], JSON.stringify(values));

test("the chart has the program's version, and passes Helm's lint", async () => {
  const version = /^version = "(.*)"/m.exec(readFileSync(join(REPOSITORY, "Cargo.toml"), "utf8"))?.[1];
  expect(await render(NEEDED)).toContain(`image: "registry.example.com/agentwire:${version}"`);
  await command(["helm", "lint", "--strict", CHART, "--values=-"], JSON.stringify(NEEDED));
});

test("a missing, misspelt or unsafe value is refused by name", async () => {
  await expect(render({})).rejects.toThrow(/^(?=.*image\/repository)(?=.*publicUrl)(?=.*trustedProxies)/s);
  for (const [values, complaint] of [
    [{ replicas: 3 }, "replicas"],
    [{ server: { replicas: "two" } }, "/server/replicas"],
    [{ publicUrl: "http://agents.example.com" }, "/publicUrl"],
    [{ runners: { volumeSize: "20 GB" } }, "/runners/volumeSize"],
    [{ runners: { namespace: "charted" } }, "can read its Secrets"],
    [{ config: { kubernetes: { image: "other" } } }, "/config/kubernetes"],
    [{ networkPolicy: { closedNetworks: ["intranet"] } }, "/networkPolicy/closedNetworks/0"],
  ] as const) {
    await expect(render({ ...NEEDED, ...values })).rejects.toThrow(complaint);
  }
  await expect(render(NEEDED, "a-name-of-21-letters1")).rejects.toThrow("at most 20");
});

test("with every option set, the API server takes the objects, and their pods are `restricted`", async () => {
  const labels = { "pod-security.kubernetes.io/warn": "restricted" };
  await create(
    ...["charted", "people"].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } })),
  );
  const peers = [{ namespaceSelector: { matchLabels: { team: "edge" } } }];
  const extra = { "example.com/a": 'text: with "quotes"' };
  const values = {
    ...NEEDED,
    imagePullSecrets: [{ name: "registry" }],
    secrets: { admin: { name: "first-admin" } },
    server: {
      maxUnavailable: "25%",
      env: [{ name: "A", value: "1" }],
      envFrom: [{ secretRef: { name: "more" } }],
      volumes: [{ name: "ca", configMap: { name: "ca" } }],
      volumeMounts: [{ name: "ca", mountPath: "/etc/ca" }],
      podAnnotations: extra,
      podLabels: { team: "tools" },
      serviceAccountAnnotations: extra,
      nodeSelector: { pool: "system" },
      tolerations: [{ key: "system", operator: "Exists" }],
      affinity: { nodeAffinity: {} },
      priorityClassName: "important",
    },
    runners: { namespace: "people", createNamespace: false, quota: { pods: 100, "requests.memory": "200Gi" } },
    service: { port: 8080, annotations: extra },
    ingress: { className: "nginx", tlsSecret: "certificate" },
    networkPolicy: { ingressFrom: peers, closedNetworks: ["0.0.0.0/0"], runnerEgress: [{ to: peers }] },
    metrics: { enabled: true, from: peers },
  };
  const apply = ["kubectl", "create", "--dry-run=server", "--warnings-as-errors", "--output=name", "--filename=-"];
  const names = await command(apply, await render(values, "team"));
  const kinds = new Set(names.match(/^\w+(?=.*\/team-agentwire$)/gm));
  expect([...kinds].sort().join(" ")).toBe(
    "configmap deployment ingress networkpolicy poddisruptionbudget resourcequota role rolebinding service serviceaccount",
  );
});

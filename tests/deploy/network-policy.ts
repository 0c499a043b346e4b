import { command } from "./command.ts";
import { list, type Pod, type Resource } from "./kubectl.ts";

type Selector = { matchLabels?: Record<string, string> };
type Peer = { ipBlock?: { cidr: string; except?: string[] }; namespaceSelector?: Selector; podSelector?: Selector };
type Rule = { from?: Peer[]; to?: Peer[]; ports?: { port: number; protocol: string }[] };

interface Policy extends Resource {
  spec: { podSelector: Selector; policyTypes: ("Ingress" | "Egress")[]; ingress?: Rule[]; egress?: Rule[] };
}

const TABLE = "ip network-policy";
/** Which end of a packet is the pod that a policy selects, and which is its peer. */
const ENDS = { Ingress: ["daddr", "saddr"], Egress: ["saddr", "daddr"] } as const;

const matches = ({ metadata }: Resource, selector: Selector = {}) =>
  Object.entries(selector.matchLabels ?? {}).every(([name, value]) => metadata.labels?.[name] === value);

/**
 * Stands in for a network plugin that enforces NetworkPolicy, which the test cluster lacks. While `work` runs, the
 * cluster's policies are nftables rules for the pods that exist now. It knows IPv4, `matchLabels` and numbered ports.
 */
export async function withPoliciesEnforced(work: () => Promise<void>): Promise<void> {
  const policies = await list<Policy>("networkpolicies", "--all-namespaces");
  const pods = await list<Pod>("pods", "--all-namespaces", "--field-selector=status.phase=Running");
  const namespaces = await list("namespaces");

  const addresses = ({ metadata }: Policy, { namespaceSelector, podSelector }: Peer) => {
    const names = namespaceSelector
      ? namespaces.filter((it) => matches(it, namespaceSelector)).map((it) => it.metadata.name)
      : [metadata.namespace];
    const selected = pods.filter((pod) => names.includes(pod.metadata.namespace) && matches(pod, podSelector));
    return selected.map((pod) => pod.status.podIP);
  };

  const conditions = (policy: Policy, rule: Rule, end: string) => {
    const peers = (rule.from ?? rule.to)?.flatMap((peer) => {
      if (!peer.ipBlock) return addresses(policy, peer).map((address) => `ip ${end} ${address}`);
      const { cidr, except = [] } = peer.ipBlock;
      return cidr.includes(":") ? [] : [`ip ${end} ${cidr} ${except.map((it) => `ip ${end} != ${it}`).join(" ")}`];
    });
    const ports = rule.ports?.map(({ protocol, port }) => `${protocol.toLowerCase()} dport ${port}`) ?? [""];
    return (peers ?? [""]).flatMap((peer) => ports.map((port) => `${peer} ${port}`));
  };

  const chain = (type: keyof typeof ENDS) => {
    const [own, other] = ENDS[type];
    const [allowed, refused]: [string[], string[]] = [[], []];
    for (const policy of policies.filter(({ spec }) => spec.policyTypes.includes(type))) {
      const rules = policy.spec[type === "Ingress" ? "ingress" : "egress"] ?? [];
      for (const address of addresses(policy, { podSelector: policy.spec.podSelector })) {
        const pod = `ip ${own} ${address}`;
        allowed.push(...rules.flatMap((rule) => conditions(policy, rule, other)).map((it) => `${pod} ${it} return`));
        refused.push(`${pod} drop`);
      }
    }
    return `chain ${type} {\nct state established,related return\n${[...allowed, ...refused].join("\n")}\n}`;
  };

  // As in Kubernetes, a pod's own node may always reach it.
  const hooks = `chain forward { type filter hook forward priority 0; jump Egress; jump Ingress; }
    chain input { type filter hook input priority 0; jump Egress; }`;
  await command(["nft", "--file=-"], `table ${TABLE} {\n${chain("Ingress")}\n${chain("Egress")}\n${hooks}\n}`);
  try {
    await work();
  } finally {
    await command(["nft", `delete table ${TABLE}`]);
  }
}

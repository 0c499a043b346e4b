import { command } from "./command.ts";

if (!process.env.E2E_NODE) {
  throw new Error("These tests need the test cluster: scripts/box tests/deploy/cluster scripts/e2e --project=deploy");
}

/** The node's address, at which pods reach Postgres and the scripted model. */
export const NODE = process.env.E2E_NODE;

/** As much of a Kubernetes object as the tests read. */
export interface Resource {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    labels: Record<string, string>;
    deletionTimestamp?: string;
  };
}

export interface Pod extends Resource {
  spec: { containers: { resources: object }[] };
  status: { phase: string; podIP?: string; containerStatuses?: { ready: boolean; restartCount: number }[] };
}

export const kubectl = (...args: string[]) => command(["kubectl", ...args]);

export const create = (...items: object[]) =>
  command(["kubectl", "create", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));

export async function list<Item = Resource>(kind: string, ...args: string[]): Promise<Item[]> {
  return JSON.parse(await kubectl("get", kind, "--output=json", ...args)).items;
}

// Each check gives what it has found wrong. They compare the people's ledgers with what the API says afterwards.
import type { Schemas } from "../harness/index.ts";
import { descriptorsOf } from "./census.ts";
import { type Entry, type Person, VERBS } from "./person.ts";
import type { Portal } from "./portal.ts";
import type { Soak } from "./soak.ts";

type Request = Schemas["PermissionRequest"];

/** What the server has on record of one person. */
export interface Records {
  person: Person;
  requests: Request[];
  audit: Schemas["AuditEvent"][];
  instances: Schemas["Instance"][];
  responses: number;
}

async function readAll<Item>(portal: Portal, path: string, cursor = ""): Promise<Item[]> {
  const { json } = await portal.call<{ items: Item[]; next_cursor: string | null }>("GET", `${path}limit=200${cursor}`);
  const rest = json.next_cursor && `&cursor=${encodeURIComponent(json.next_cursor)}`;
  return [...json.items, ...(rest ? await readAll<Item>(portal, path, rest) : [])];
}

export async function recordsOf(person: Person): Promise<Records> {
  const { portal } = person;
  return {
    person,
    requests: await readAll(portal, "/api/permissions?"),
    audit: await readAll(portal, "/api/audit?action=permission.&"),
    instances: await readAll(portal, "/api/instances?"),
    responses: (await portal.call<Schemas["UsageReport"]>("GET", "/api/usage?group_by=user")).json.total.responses,
  };
}

const requestsFor = ({ requests }: Records, { command }: Entry) =>
  requests.filter(({ details }) => details.command === command);

const auditFor = ({ audit }: Records, { id }: Request, action: string) =>
  audit.filter((event) => event.subject_id === id && event.action === `permission.${action}`);

export function* ungrantedRuns(records: Records): Iterable<string> {
  for (const entry of records.person.ledger.filter(({ result }) => result === "ran")) {
    const grant = requestsFor(records, entry).find(({ granted }) => granted);
    const isEarned = entry.command.startsWith(VERBS.allowed) || grant?.decided_by?.id === records.person.user.id;
    if (!grant || !isEarned) yield `${entry.command} ran without a recorded grant`;
    else if (auditFor(records, grant, "granted").length === 0) yield `${entry.command} ran without an audit event`;
  }
}

export function* lostDecisions(records: Records): Iterable<string> {
  for (const entry of records.person.ledger) {
    const { command, acknowledged, result, wasUpset, source } = entry;
    const [request, ...repeats] = requestsFor(records, entry);
    const status = request?.status ?? "not recorded";
    if (repeats.length > 0) yield `${command} was asked ${repeats.length + 1} times`;
    if (acknowledged && acknowledged !== status)
      yield `${command} was acknowledged as ${acknowledged}, and is ${status}`;
    // No fault but the end of the agent itself may decide a call.
    const isSettled = source === "api" || ["granted", "denied"].includes(status);
    const isObeyed = isSettled && (status === "granted") === (result === "ran");
    if (result && !wasUpset && !isObeyed) yield `${command} is ${status}, and its caller says: ${result}`;
  }
}

export function* lostEvents(records: Records, { webhookEvents }: Soak): Iterable<string> {
  for (const request of records.requests.filter(({ status }) => status !== "pending")) {
    const { id, status, asked, details } = request;
    const audited = auditFor(records, request, status).length;
    if (audited !== 1) yield `${details.command} has ${audited} audit events`;
    for (const type of asked ? ["permission.requested", "permission.settled"] : []) {
      if (!webhookEvents.has(`${type} ${id}`)) yield `the webhook got no ${type} for ${details.command}`;
    }
  }
  const { responses, person } = records;
  if (responses < person.usage.owed || responses > person.usage.tried) {
    yield `${person.user.email} has ${responses} responses in their usage, not ${JSON.stringify(person.usage)}`;
  }
}

export function* stuckCards({ person, requests, instances }: Records): Iterable<string> {
  for (const { details } of requests.filter(({ status }) => status === "pending"))
    yield `${details.command} is pending`;
  for (const { details } of person.portal.cards.values()) yield `the portal still shows ${details.command}`;
  for (const task of person.busy.values()) yield `${person.user.email} is still ${task}`;
  const live = instances.filter(({ status }) => !["stopped", "error"].includes(status));
  const states = live.map(({ id, status, state }) => (id === person.instance ? `${status} and ${state}` : "left over"));
  if (states.join() !== "running and idle") yield `the instances of ${person.user.email} are: ${states.join()}`;
}

/** For each kind of process: how many there are, and the descriptors of the one that has most. */
export type Footprint = Map<string, { count: number; descriptors: string[]; pooled: number }>;

export function footprintOf({ service }: Soak): Footprint {
  const processes = service.processes();
  const footprint: Footprint = new Map();
  // The server's pool grows and shrinks with the load.
  const pool = processes.filter(({ kind }) => kind === "postgres: client").length;
  for (const process of processes.filter(({ kind }) => !kind.startsWith("postgres: "))) {
    const known = footprint.get(process.kind) ?? { count: 0, descriptors: [] };
    const own = descriptorsOf(process);
    const descriptors = own.length > known.descriptors.length ? own : known.descriptors;
    const pooled = process.kind === "agentwire serve" ? pool : 0;
    footprint.set(process.kind, { count: known.count + 1, descriptors, pooled });
  }
  return footprint;
}

/** Both are taken at rest, with one idle agent and one event stream for each person. */
export function* leaks(before: Footprint, after: Footprint): Iterable<string> {
  for (const [kind, { count, descriptors, pooled }] of after) {
    const earlier = before.get(kind) ?? { count: 0, descriptors, pooled };
    if (count > earlier.count) yield `${count} processes of the kind ${kind}, up from ${earlier.count}`;
    const [now, then] = [descriptors.length - pooled, earlier.descriptors.length - earlier.pooled];
    if (now > then) yield `${kind} has ${now} descriptors, up from ${then}: ${descriptors.slice(-20).join(" ")}`;
  }
}

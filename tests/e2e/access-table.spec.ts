// docs/access.md is what the real API answered to each actor. Run this file with `-u` to write it anew.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type Answer,
  type Client,
  expect,
  REPOSITORY,
  type Schemas,
  type Server,
  test,
  type User,
} from "../harness/index.ts";
import { Shell } from "../harness/shell.ts";
import { furnish, OPERATIONS, type Operation, perform, type World } from "./operations.ts";
import { share } from "./sharing.ts";

const FILE = join(REPOSITORY, "docs/access.md");
/** Prose comes before it, and the table after. */
const MARK = "<!-- The rest is written by tests/e2e/access-table.spec.ts. -->\n";

/** Gives an actor their credential. `self` is their account, for those who are not the owner. */
type Casting = (world: World, self: User) => Promise<Client>;

const again = ({ server }: World, { email, password }: User) => server.signIn(email, password);

const guest =
  (right: Schemas["ShareRight"]): Casting =>
  async (world, self) => {
    for (const id of [world.instance, world.stoppedInstance, world.worker]) await share(world.owner, id, self, right);
    return again(world, self);
  };

const token =
  (scope: Schemas["Scope"]): Casting =>
  async (world, self) =>
    world.server.client((await (scope === "admin" ? self : world.owner).createToken(scope)).token);

const ACTORS: Record<string, Casting> = {
  Anonymous: async ({ server }) => server.client(),
  Stranger: again,
  "Share: view": guest("view"),
  "Share: approve": guest("approve"),
  "Share: drive": guest("drive"),
  "Token: read": token("read"),
  "Token: instances": token("instances"),
  "Token: request": token("request"),
  "Token: approve": token("approve"),
  "Token: admin": token("admin"),
  async "Instance token"({ server, owner, instance }) {
    const shell = new Shell(await owner.instance(instance), await owner.terminal(instance), owner.home);
    return server.client((await shell.run('printf %s "$AGENTWIRE_TOKEN"')).output);
  },
  Owner: async ({ owner }) => owner,
  Admin: again,
};

/** A password or link decides the calls that are left out, whoever sends it. */
const GROUPS: [Operation["access"], string][] = [
  ["owned", "Something of the owner's"],
  ["own", "The caller's own account"],
  ["admin", "The server"],
  ["public", "Public"],
];

/** Everyone has a variable or a role of their own under the same name. */
const groupOf = (name: string) => (/ \/api\/me\/.*\{name\}$/.test(name) ? "own" : OPERATIONS[name]?.access);
const namesOf = (access: Operation["access"]) => Object.keys(OPERATIONS).filter((name) => groupOf(name) === access);
const ROWS = GROUPS.flatMap(([access]) => namesOf(access));

const isAdmitted = ({ declined }: Operation, { status, json }: Answer) =>
  status < 300 || ([409, 422].includes(status) && declined?.test(`${json.code}: ${json.detail}`) === true);

/** One actor makes every call, against an owner of their own. */
async function columnOf(actor: string, server: Server): Promise<Map<string, string>> {
  const [owner, self] = [await server.createUser(), await server.createUser({ admin: /admin/i.test(actor) })];
  const cast = async () => {
    await (await server.signIn(owner.email, owner.password)).stopInstances();
    const world = await furnish(server, owner);
    return { world, client: await (ACTORS[actor] as Casting)(world, self), isUsed: false };
  };
  let stage = await cast();
  const cells = new Map<string, string>();

  for (const [name, operation] of Object.entries(OPERATIONS)) {
    if (operation.access === "secret") continue;
    const attempt = () => perform(stage.client, name, operation.call?.(stage.world) ?? {});
    let answer = await attempt();
    // An earlier call may have used up the target or the credential, and that must not read as a refusal.
    const mayBeSpent = answer.status === 401 ? actor !== "Anonymous" : stage.isUsed && answer.status !== 403;
    if (!isAdmitted(operation, answer) && mayBeSpent) {
      stage = await cast();
      answer = await attempt();
    }
    const admitted = isAdmitted(operation, answer);
    if (!admitted) expect.soft([401, 403, 404], `${actor}, ${name}: ${answer.text}`).toContain(answer.status);
    stage.isUsed ||= admitted && !name.startsWith("GET") && operation.access === "owned";
    cells.set(name, admitted ? "**yes**" : `${answer.status}`);
  }
  return cells;
}

function render(columns: Map<string, string>[]): string {
  const line = (cells: unknown[]) => `| ${cells.join(" | ")} |\n`;
  const head = ["Call", ...Object.keys(ACTORS)];
  const tables = GROUPS.map(([access, title]) => {
    const rows = namesOf(access).map((name) => line([`\`${name}\``, ...columns.map((cells) => cells.get(name))]));
    return `\n## ${title}\n\n${line(head)}|${"---|".repeat(head.length)}\n${rows.join("")}`;
  });
  return tables.join("");
}

const committed = () => readFileSync(FILE, "utf8").split(MARK) as [prose: string, table: string];

test("the committed table of access is what the API does @long", async ({ startServer }, info) => {
  test.setTimeout(20 * 60_000);
  // An admin's calls use up what is made once for a server, and two of the actors are admins.
  const [common, spare] = await Promise.all([startServer(), startServer()]);
  const columns = [];
  for (const actor of Object.keys(ACTORS)) {
    columns.push(await test.step(actor, () => columnOf(actor, actor === "Admin" ? spare : common)));
  }
  if (["all", "changed"].includes(info.config.updateSnapshots)) {
    writeFileSync(FILE, committed()[0] + MARK + render(columns));
  }
  expect(render(columns)).toBe(committed()[1]);
});

test("the committed table of access has a row for every operation", () => {
  const rows = [...committed()[1].matchAll(/^\| `(.+?)` /gm)].map(([, name]) => name);
  expect(rows, "run: scripts/e2e --project=e2e access-table -u").toEqual(ROWS);
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  ADMIN,
  attachLogOnFailure,
  test as base,
  expect,
  ok,
  Program,
  REPOSITORY,
  type ScriptedModel,
  type User,
  until,
} from "../harness/index.ts";
import { command } from "./command.ts";
import { allowAndDeny, Deployment, expectPortal, mainJob, run } from "./deployment.ts";

const APT = "DEBIAN_FRONTEND=noninteractive apt-get --yes --no-install-recommends";
const DEPENDENCIES = "bubblewrap ca-certificates git openssh-client postgresql slirp4netns";
const server = new Deployment("http://127.0.0.1:8765");

/** Runs a script as the machine's root, and gives its output. Throws if it fails. */
type Machine = (script: string) => Promise<string>;

/** A clean Debian under a real systemd. It shares the tests' loopback, and has no checkout. */
const test = base.extend<{ machine: Machine }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's dependencies from this pattern.
  machine: async ({}, use, info) => {
    const boot = new Program([join(REPOSITORY, "tests/deploy/boot")], process.env, "/");
    const init = await until("systemd", () => {
      if (!boot.isRunning) throw new Error(`The machine did not boot: ${boot.stderr}`);
      const pid = readFileSync(`/proc/${boot.pid}/task/${boot.pid}/children`, "utf8").trim();
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/comm`, "utf8") === "systemd\n" && pid;
    });
    const enter = ["nsenter", "--target", init, "--all", "env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"];
    const machine: Machine = async (script) =>
      (await command([...enter, "HOME=/root", "bash", "-eo", "pipefail", "-c", script])).trim();
    await until("the boot to end", () => machine("systemctl is-active multi-user.target").catch(() => ""));
    await use(machine);
    await attachLogOnFailure(info, "journal.log", await machine("journalctl --no-pager"));
    // The kernel reports a first process's end only after all the others'.
    process.kill(Number(init), "SIGKILL");
    await boot.outcome();
  },
});

/** The settings that stand in for `agentwire agents install` and for an agent's own sign-in. */
function environment(model: ScriptedModel): string {
  const variables = {
    ...model.environment,
    AGENTWIRE_TOOLS_DIR: "/opt/tools",
    AGENTWIRE_SANDBOX__PASS_ENV: Object.keys(model.environment).join(),
    AGENTWIRE_SANDBOX__HOST_PORTS: model.port,
  };
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return assignments.join(" ");
}

async function createAdmin(printed: string): Promise<User> {
  const secret = /first admin: \S+#(\S+)/.exec(printed)?.[1] ?? "";
  await ok(server.api.POST("/api/setup", { body: { secret, name: "Admin", ...ADMIN } }));
  return server.admin();
}

const SET_UP_LINK = `timeout 120 sh -c "until journalctl -u agentwire | grep 'first admin'; do sleep 0.1; done"`;
const MAIN_PID = "systemctl show --value --property=MainPID agentwire";
const OURS = "ps -eo args | grep -E '[a]gentwire|[p]ostgres|[b]wrap' || true";

test("the .deb, from installation to removal", async ({ machine, model }) => {
  await test.step("installing starts the server, and no system Postgres", async () => {
    expect(await machine(`${APT} install /mnt/package/*.deb`)).toContain("open the set-up link");
    expect((await server.send("GET", "/readyz")).status).toBe(200);
    expect(await machine("systemctl is-enabled agentwire")).toBe("enabled");
    expect(await machine("systemd-analyze verify agentwire.service agentwire-agents.service 2>&1")).toBe("");
    expect(await machine("pg_lsclusters --no-header; ls /etc/postgresql-common/createcluster.d")).toBe("");
    expect(await machine("stat -c %a /etc/agentwire/environment; dpkg --verify agentwire")).toBe("600");
    await expectPortal(server);
  });

  await test.step("it has completions", async () => {
    const complete = "COMP_WORDS=(agentwire ser) COMP_CWORD=1; _agentwire agentwire ser agentwire; echo $COMPREPLY";
    expect(await machine(`. /usr/share/bash-completion/completions/agentwire; ${complete}`)).toBe("serve");
    await machine("grep -q serve /usr/share/zsh/vendor-completions/_agentwire");
    await machine("grep -q serve /usr/share/fish/vendor_completions.d/agentwire.fish");
  });

  await createAdmin(await machine(SET_UP_LINK));
  await machine(`printf '%s\\n' ${environment(model)} >>/etc/agentwire/environment; systemctl restart agentwire`);
  const doctor = "systemd-run --pipe --quiet --property EnvironmentFile=/etc/agentwire/environment agentwire doctor";
  // It fails for the agents that need Node, which is only recommended.
  expect(await machine(`${doctor} || true`)).toMatch(/^ok +boundary .*a uid for each user, bubblewrap.*network/m);
  const user = await server.createUser();
  const agent = await test.step("the main job", () => mainJob(user, model));

  const shell = await user.shell();
  expect((await run(shell.terminal, "test $UID -ge 2000000000 && ls /var/lib/agentwire")).output).toContain("No such");
  const agentProcess = () => machine("pgrep --oldest --full '^[^ ]*claude'");
  const before = await agentProcess();
  for (const [what, script] of [
    ["a restart", "systemctl restart agentwire"],
    ["an upgrade", `${APT} install --reinstall /mnt/package/*.deb`],
    ["a crash", `kill -KILL $(${MAIN_PID})`],
  ] as const) {
    await test.step(`${what} of the server ends no agent`, async () => {
      const old = await machine(MAIN_PID);
      await machine(script);
      await until("a new server", async () => ![old, "0"].includes(await machine(MAIN_PID)));
      await machine("systemctl start agentwire");
      await user.waitForInstance(agent, { status: "running" });
      await allowAndDeny(user, agent, model);
      expect(await agentProcess()).toBe(before);
    });
  }

  await test.step("a bad setting fails the start, and says why", async () => {
    await machine(
      "cp /etc/agentwire/config.yaml /root; sed -i 's/port: 8765/port: eighty/' /etc/agentwire/config.yaml",
    );
    await expect(machine("systemctl restart agentwire")).rejects.toThrow("failed");
    await expect.poll(() => machine("journalctl -u agentwire")).toContain("/etc/agentwire/config.yaml: expected");
    await machine("cp /root/config.yaml /etc/agentwire; systemctl restart agentwire");
  });

  await test.step("stopping agentwire-agents ends everything, and a start finds the data", async () => {
    await machine("systemctl restart agentwire-agents; systemctl start agentwire");
    await user.waitForInstance(agent, { status: "stopped" });
    await machine("systemctl stop agentwire-agents");
    await expect.poll(() => machine(OURS)).toBe("");
    await machine("systemctl start agentwire");
    await user.act(shell.instance.id, "restart");
    await user.waitForInstance(shell.instance.id, { status: "running" });
  });

  await test.step("purging ends everything, and keeps the data", async () => {
    expect(await machine(`${APT} purge agentwire`)).toContain("still in /var/lib/agentwire");
    await expect.poll(() => machine(OURS)).toBe("");
    expect(await machine("find /etc -name '*agentwire*'")).toBe("");
    expect(await machine("ls /var/lib/agentwire/homes")).toContain(user.id);
  });
});

test("the tarball runs the main job under systemd", async ({ machine, model }) => {
  await machine(`cd /mnt/package; sha256sum --check SHA256SUMS; ${APT} install ${DEPENDENCIES}
    tar -xf agentwire-*.tar.gz --strip-components=1 --no-overwrite-dir -C /usr/local
    mkdir /etc/agentwire; printf '%s\\n' ${environment(model)} >/etc/agentwire/environment
    systemctl enable --now agentwire`);
  await expectPortal(server);
  await mainJob(await createAdmin(await machine(SET_UP_LINK)), model);
});

test("what cargo installs from git runs the main job, for an ordinary user", async ({ machine, model }) => {
  await machine(`${APT} install ${DEPENDENCIES}; useradd --create-home dev
    install -D /mnt/cargo/agentwire /home/dev/.cargo/bin/agentwire
    systemd-run --unit=agentwire --uid=dev env ${environment(model)} /home/dev/.cargo/bin/agentwire serve`);
  const admin = await createAdmin(await machine(SET_UP_LINK));
  await expectPortal(server);
  await mainJob(admin, model);
});

// The rows of the boundary table that run on a host, each as the options of a server that lands in it.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ok, type Server, type ServerOptions } from "../../harness/index.ts";
import { machineWith, tunWithMode, without } from "./machine.ts";

/** What Debian 12's own kernel has. */
export const DEBIAN_12 = { AGENTWIRE_SANDBOX__MAX_LANDLOCK_ABI: "2" };
/** From this version Landlock stops signals and abstract sockets. */
export const SCOPES = 6;

/** Refuses namespaces and mounts, as Docker's default seccomp profile does, and runs its arguments. */
const NO_NAMESPACES = `#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define FAIL(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)
#define REFUSE(call, error) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), FAIL(error)
int main(int count, char **arguments) {
  struct sock_filter rules[] = {
    LOAD(nr), REFUSE(unshare, EPERM), REFUSE(setns, EPERM), REFUSE(mount, EPERM), REFUSE(clone3, ENOSYS),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone, 0, 3), LOAD(args[0]),
    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET, 0, 1), FAIL(EPERM),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) || execvp(arguments[1], arguments + 1);
}`;
const DOCKER_CAPABILITIES =
  "-all,+audit_write,+chown,+dac_override,+fowner,+fsetid,+kill,+mknod,+net_bind_service,+net_raw,+setfcap,+setgid,+setpcap,+setuid,+sys_chroot";
const READ_ONLY_CGROUPS =
  "findmnt -rn -t cgroup,cgroup2 -o TARGET | while read -r path; do mount -o remount,bind,ro $path; done";

/** A `prefix` that gives root only what a default container has. */
function likeDocker(): string[] {
  const filter = join(tmpdir(), "no-namespaces");
  if (!existsSync(filter)) execFileSync("cc", ["-xc", "-", "-o", filter], { input: NO_NAMESPACES });
  return [...machineWith(READ_ONLY_CGROUPS), filter, "setpriv", "--bounding-set", DOCKER_CAPABILITIES];
}

export const ROWS = {
  root: () => ({ prefix: machineWith(tunWithMode("600")) }),
  "an ordinary user": () => ({ runAs: "user", prefix: machineWith(tunWithMode("666")) }),
  "an ordinary user without tun": () => ({ runAs: "user", prefix: machineWith(tunWithMode("600")) }),
  "uids and Landlock": () => ({ prefix: likeDocker() }),
  "one account only": () => ({ runAs: "user", prefix: machineWith(without("bwrap")) }),
} satisfies Record<string, () => ServerOptions>;

export type Row = keyof typeof ROWS;

export const KERNELS = [
  { kernel: "this kernel", env: {}, capped: false },
  { kernel: "Debian 12's Landlock", env: DEBIAN_12, capped: true },
];

export const boundaryOf = async (server: Server) => (await ok((await server.admin()).api.GET("/api/system"))).boundary;

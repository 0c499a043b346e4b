//! The files of a sandbox's `/etc` that are written for it.

use std::fs::read_to_string;

use nix::unistd::{getgid, getuid};

use crate::plan::{Link, USER_NAME, at};

pub const HOSTNAME: &str = "agentwire";
pub const HOST_RESOLV_CONF: &str = "/etc/resolv.conf";
/// slirp4netns passes what is sent here to the host's resolver, also to one on the host's loopback.
const SLIRP_RESOLVER: &str = "10.0.2.3";

/// Names and contents. `path` is the PATH that instances start with.
pub fn files(link: &Link, path: &str) -> Vec<(&'static str, String)> {
    let (uid, gid, home) = (getuid(), getgid(), at::HOME);
    let host_names = read_to_string("/etc/hosts").unwrap_or_default();
    vec![
        // Files of all other uids appear as nobody's.
        ("passwd", format!("{USER_NAME}:x:{uid}:{gid}::{home}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")),
        ("group", format!("{USER_NAME}:x:{gid}:\nnogroup:x:65534:\n")),
        ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n".into()),
        ("hostname", format!("{HOSTNAME}\n")),
        ("hosts", format!("127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n{host_names}")),
        ("resolv.conf", resolv_conf(link, &read_to_string(HOST_RESOLV_CONF).unwrap_or_default())),
        // Debian's /etc/profile resets PATH, which would hide the agents and the runner's `say` from a login shell.
        ("profile.d/agentwire.sh", format!("export PATH='{}/bin:{}'\n", at::RUN, path.replace('\'', r"'\''"))),
    ]
}

fn resolv_conf(link: &Link, hosts_own: &str) -> String {
    match link {
        Link::Shared => hosts_own.into(),
        Link::Offline => String::new(),
        Link::Private { .. } => hosts_own
            .lines()
            .filter(|line| matches!(line.split_whitespace().next(), Some("search" | "domain" | "options")))
            .fold(format!("nameserver {SLIRP_RESOLVER}\n"), |file, line| file + line + "\n"),
    }
}

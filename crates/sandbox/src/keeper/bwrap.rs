//! The bubblewrap command line of a user's sandbox.

use std::{collections::BTreeSet, fs::File, os::fd::AsRawFd, path::Path, process::Command};

use super::{PORTS_DIR, STATE_DIR, etc};
use crate::{
    os,
    plan::{Entry, Job, Link, Sandbox, at},
};

/// The command, which ends with our binary, and the files that must stay open until it is spawned.
pub fn command(job: &Job, sandbox: &Sandbox) -> anyhow::Result<(Command, Vec<File>)> {
    let mut command = Command::new(&sandbox.bwrap);
    command.args([
        "--unshare-all",
        "--unshare-user",
        "--new-session",
        "--die-with-parent",
        "--hostname",
        etc::HOSTNAME,
    ]);
    if matches!(sandbox.link, Link::Shared) {
        command.arg("--share-net");
    }
    command.args(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--symlink", "/tmp", "/var/tmp"]);
    command.args(["--tmpfs", at::RUN]);
    command.arg("--bind").arg(&job.home).arg(at::HOME);
    command.arg("--bind").arg(job.dir.join(STATE_DIR)).arg(at::STATE);
    command.arg("--ro-bind").arg(job.dir.join(PORTS_DIR)).arg(at::PORTS);
    command.arg("--ro-bind").arg(&job.plan.relay_dir).arg(at::RELAY);
    command.arg("--ro-bind").arg(&job.plan.program).arg(at::PROGRAM);

    let mut files = Vec::new();
    let mut targets = Vec::new();
    for (name, content) in etc::files(&sandbox.link, &job.plan.path) {
        let (file, target) = (os::memory_file(content.as_bytes())?, Path::new(at::BASE_ETC).join(name));
        command.args(["--perms", "0644", "--file", &file.as_raw_fd().to_string()]).arg(&target);
        files.push(file);
        targets.push(target);
    }
    os::pass_descriptors(&mut command, files.iter().map(File::as_raw_fd).collect());

    for entry in &sandbox.view {
        let (Entry::Bind { target, .. } | Entry::Symlink { target, .. } | Entry::Cover { target }) = entry;
        match entry {
            // What has left the host since the server started is no reason to lock users out.
            Entry::Bind { source, .. } => command.arg("--ro-bind-try").args([source, target]),
            Entry::Symlink { text, .. } => command.arg("--symlink").args([text, target]),
            Entry::Cover { .. } => command.arg("--tmpfs").arg(target),
        };
        targets.push(target.clone());
    }
    for entry in &sandbox.view {
        if let Entry::Cover { target } = entry {
            command.arg("--remount-ro").arg(target);
        }
    }
    let in_etc: BTreeSet<_> =
        targets.iter().filter_map(|target| target.strip_prefix(at::BASE_ETC).ok()?.iter().next()).collect();
    command.args(in_etc.into_iter().flat_map(crate::inside::link_into_etc));
    command.args(["--remount-ro", "/", "--chdir", "/", "--", at::PROGRAM]);
    Ok((command, files))
}

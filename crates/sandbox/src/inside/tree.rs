//! Ends an instance with all that it started.

use std::{os::fd::OwnedFd, time::Duration};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use tokio::time::timeout;

use super::Boot;
use crate::os;

/// The processes of one instance. In a sandbox the PTY's child is bubblewrap, its child is the namespace's init, and
/// the first child of that is the command.
pub struct Tree {
    /// `None` if it had ended before anyone looked.
    root: Option<Process>,
    sandboxed: bool,
}

struct Process {
    pid: Pid,
    watch: OwnedFd,
}

impl Boot {
    /// `pid` is the process that was just spawned from [`Boot::nest`]'s result.
    pub fn tree(&self, pid: u32) -> anyhow::Result<Tree> {
        Ok(Tree { root: Process::find(Pid::from_raw(pid.try_into()?))?, sandboxed: self.sandboxed })
    }

    /// The process of the command itself, once it has started below `pid`.
    pub fn command_of(&self, pid: u32) -> Option<u32> {
        let root = Pid::from_raw(pid.try_into().ok()?);
        if self.sandboxed { first_child(first_child(root)?)?.as_raw().try_into().ok() } else { Some(pid) }
    }
}

impl Tree {
    /// Asks the command to end, kills everything after `grace`, and returns once it is all gone.
    ///
    /// Without a sandbox this reaches only the command's process group.
    pub async fn end(&self, grace: Duration) {
        let Some(root) = &self.root else { return };
        // Each signal fails only if its process has ended, which is the aim.
        if !root.is_running() {
            return;
        }
        let mut init = if self.sandboxed { root.first_child() } else { None };
        let command =
            if self.sandboxed { init.as_ref().and_then(|init| first_child(init.pid)) } else { Some(root.pid) };
        if let Some(group) = command
            && [Signal::SIGHUP, Signal::SIGTERM, Signal::SIGCONT].iter().all(|&signal| killpg(group, signal).is_ok())
        {
            let _ = timeout(grace, root.ended()).await;
        }
        if !self.sandboxed {
            let _ = killpg(root.pid, Signal::SIGKILL);
        } else if root.is_running() {
            // An init that is still setting up would outlive bubblewrap. Stopped, bubblewrap cannot make one unseen.
            let _ = kill(root.pid, Signal::SIGSTOP);
            init = init.or_else(|| root.first_child());
            let _ = kill(root.pid, Signal::SIGKILL);
        }
        if let Some(init) = init {
            if init.is_running() {
                let _ = kill(init.pid, Signal::SIGKILL);
            }
            // The kernel lets an init end only after every other process in its namespace.
            init.ended().await;
        }
        root.ended().await;
    }
}

impl Process {
    fn find(pid: Pid) -> std::io::Result<Option<Self>> {
        match os::watch_process(pid) {
            Ok(watch) => Ok(Some(Self { pid, watch })),
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn first_child(&self) -> Option<Self> {
        Self::find(first_child(self.pid)?).ok()?
    }

    fn is_running(&self) -> bool {
        !os::is_readable(&self.watch)
    }

    async fn ended(&self) {
        if let Err(error) = os::until_readable(&self.watch).await {
            tracing::warn!("cannot wait for process {}: {error}", self.pid);
        }
    }
}

fn first_child(pid: Pid) -> Option<Pid> {
    let children = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).ok()?;
    children.split_whitespace().next()?.parse().ok().map(Pid::from_raw)
}

//! Ends an instance with all that it started.

use std::{os::fd::OwnedFd, time::Duration};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use tokio::time::timeout;

use super::{Boot, reaper};
use crate::{family, os};

/// A reaper needs milliseconds, unless its instance keeps stopping it.
const REAPER_PATIENCE: Duration = Duration::from_secs(5);

/// The processes of one instance. In a sandbox the PTY's child is bubblewrap, its child is the namespace's init, and
/// the first child of that is the command. Otherwise it is the reaper, whose first child is the command.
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
        let parent = if self.sandboxed { first_child(root)? } else { root };
        first_child(parent)?.as_raw().try_into().ok()
    }
}

impl Tree {
    /// Asks the command to end, kills everything after `grace`, and returns once it is all gone.
    pub async fn end(&self, grace: Duration) {
        let Some(root) = &self.root else { return };
        // Each signal fails only if its process has ended, which is the aim.
        if !root.is_running() {
            return;
        }
        let mut init = if self.sandboxed { root.first_child() } else { None };
        let parent = if self.sandboxed { init.as_ref() } else { Some(root) };
        if let Some(group) = parent.and_then(|parent| first_child(parent.pid))
            && [Signal::SIGHUP, Signal::SIGTERM, Signal::SIGCONT].iter().all(|&signal| killpg(group, signal).is_ok())
        {
            let _ = timeout(grace, root.ended()).await;
        }
        if root.is_running() && !self.sandboxed {
            let _ = kill(root.pid, reaper::END).and(kill(root.pid, Signal::SIGCONT));
            if timeout(REAPER_PATIENCE, root.ended()).await.is_err() {
                // The keeper kills what falls to it.
                let _ = kill(root.pid, Signal::SIGKILL);
            }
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
    family::children(pid).into_iter().next()
}

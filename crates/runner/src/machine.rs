//! What differs between a runner in a user's boundary and one on a person's own machine.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use agentwire_pty::Command;
use futures_util::future::BoxFuture;

pub trait Machine: Send + Sync {
    /// PATH, for instances and for finding agents.
    fn path(&self) -> &str;

    /// The `agentwire` binary.
    fn program(&self) -> &Path;

    fn is_sandboxed(&self) -> bool;

    /// Whether instances are kept from changing the gate's files, with a sandbox or without.
    fn protects_gate(&self) -> bool {
        false
    }

    /// Wraps a command in whatever keeps it apart. `read_only` has each mount's source and target.
    fn confine(&self, command: Command, read_only: Vec<(PathBuf, PathBuf)>) -> anyhow::Result<Command>;

    /// `pid` was just spawned from the result of [`Self::confine`].
    fn tree(&self, pid: u32) -> anyhow::Result<Box<dyn Tree>>;

    /// The process of the command itself, once it has started below `pid`.
    fn command_of(&self, pid: u32) -> Option<u32>;

    /// Where the runner sees this process's `/`.
    fn root_of(&self, pid: u32) -> PathBuf;

    /// The directories that AgentWire made for this user, and may empty. A person's own machine has none.
    fn erasable(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A command with all that it started.
pub trait Tree: Send + Sync {
    /// Asks it to end, and kills it after `grace`.
    fn end(&self, grace: Duration) -> BoxFuture<'_, ()>;
}

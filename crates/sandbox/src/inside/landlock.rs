//! Landlock domains. Without bubblewrap, one holds each user and a narrower one each instance.
//!
//! Under bubblewrap no file rule is set: any would forbid mounting, which agents' own sandboxes need.

use std::path::PathBuf;

use anyhow::ensure;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetStatus, Scope, path_beneath_rules,
};
use serde::{Deserialize, Serialize};

/// Before this one, no file could be moved to another directory.
const FIRST_USABLE: u32 = 2;
const TRUNCATION: u32 = 3;
/// Signals and abstract sockets. It is the newest that AgentWire asks for.
pub const SCOPES: u32 = 6;

/// Terminals cannot be told apart by path, and `/proc` guards each process by its domain.
const KERNEL_FILES: [&str; 9] = [
    "/dev/full",
    "/dev/null",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/random",
    "/dev/tty",
    "/dev/urandom",
    "/dev/zero",
    "/proc",
];
/// For semaphores. All users share it, so it cannot be listed.
const SHARED_MEMORY: &str = "/dev/shm";

/// The version to use on this kernel, or 0.
pub fn usable_abi(at_most: Option<u32>) -> u32 {
    let abi = crate::os::landlock_abi().min(SCOPES).min(at_most.unwrap_or(SCOPES));
    if abi < FIRST_USABLE { 0 } else { abi }
}

/// All the files that a process may use. It also cannot trace, or read the environment of, a process outside.
#[derive(Clone, Serialize, Deserialize)]
pub struct Domain {
    pub abi: u32,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

impl Domain {
    /// Applies to this thread and to all that it starts from now on.
    pub fn enter(&self) -> anyhow::Result<()> {
        let abi = ABI::from(self.abi.cast_signed());
        let mut ruleset = strict_ruleset().handle_access(AccessFs::from_all(abi))?;
        if self.abi >= SCOPES {
            ruleset = ruleset.scope(Scope::from_all(abi))?;
        }
        let (read, all) = (AccessFs::from_read(abi), AccessFs::from_all(abi));
        restrict(
            ruleset
                .create()?
                .add_rules(path_beneath_rules(&self.readable, read))?
                .add_rules(path_beneath_rules(&self.writable, all))?
                .add_rules(path_beneath_rules(KERNEL_FILES, all))?
                .add_rules(path_beneath_rules([SHARED_MEMORY], all & !AccessFs::ReadDir))?,
        )
    }

    /// Whether a file that is only readable could still be emptied.
    pub fn misses_truncation(&self) -> bool {
        self.abi < TRUNCATION
    }
}

/// Abstract sockets belong to the network, so on a shared one bubblewrap leaves them open.
pub fn scope_abstract_sockets() -> anyhow::Result<()> {
    restrict(strict_ruleset().scope(Scope::AbstractUnixSocket)?.create()?)
}

/// The library's default drops what the kernel lacks, without a word.
fn strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn restrict(ruleset: RulesetCreated) -> anyhow::Result<()> {
    ensure!(ruleset.restrict_self()?.ruleset == RulesetStatus::FullyEnforced, "the kernel enforces only part of it");
    Ok(())
}

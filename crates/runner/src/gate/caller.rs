//! Whose hook is calling. The kernel says so: nothing that the hook sends is believed.

use std::{fs, iter};

use tokio::net::UnixStream;

/// Deeper than any real process tree.
const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
pub struct Caller {
    pub hook: u32,
    /// The process that ran the hook.
    pub agent: u32,
    /// The runner's own child, at the top of the instance's tree.
    pub root: u32,
}

impl Caller {
    pub fn of(connection: &UnixStream) -> Option<Self> {
        let hook = connection.peer_cred().ok()?.pid()?.try_into().ok()?;
        let line: Vec<u32> = iter::successors(Some(hook), |&pid| parent(pid)).take(MAX_DEPTH).collect();
        let runner = line.iter().position(|&pid| pid == std::process::id())?;
        Some(Self { hook, agent: *line.get(1)?, root: line[runner.checked_sub(1)?] })
    }
}

fn parent(pid: u32) -> Option<u32> {
    // The name in parentheses may hold anything, so fields are counted from its end.
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}

//! Whose hook is calling. The kernel says so: nothing that the hook sends is believed.

use std::{fs, iter};

use tokio::net::UnixStream;

/// Deeper than any real process tree.
const MAX_DEPTH: usize = 256;
/// What can stand between an agent and the socket. A plugin has none of them.
const GO_BETWEENS: [&str; 5] = ["hook", "sh", "dash", "bash", "timeout"];

#[derive(Clone, Copy)]
pub struct Caller {
    pub hook: u32,
    /// The process that ran the hook, or that holds the plugin.
    pub agent: u32,
    /// The runner's own child, at the top of the instance's tree.
    pub root: u32,
}

impl Caller {
    pub fn of(connection: &UnixStream) -> Option<Self> {
        let hook = connection.peer_cred().ok()?.pid()?.try_into().ok()?;
        let line: Vec<u32> = iter::successors(Some(hook), |&pid| parent(pid)).take(MAX_DEPTH).collect();
        let runner = line.iter().position(|&pid| pid == std::process::id())?;
        let agent = *line.iter().find(|&&pid| !is_go_between(pid))?;
        Some(Self { hook, agent, root: line[runner.checked_sub(1)?] })
    }
}

fn is_go_between(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| GO_BETWEENS.contains(&name.trim_end()))
}

fn parent(pid: u32) -> Option<u32> {
    // The name in parentheses may hold anything, so fields are counted from its end.
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
}

//! Whose hook is calling. The kernel says so: nothing that the hook sends is believed.

use std::{fs, iter, process::Command, sync::Arc};

use tokio::net::UnixStream;

use crate::instance::{Instance, Instances};

/// Deeper than any real process tree.
const MAX_DEPTH: usize = 256;
/// What can stand between an agent and the socket. A plugin has none of them.
const GO_BETWEENS: [&str; 5] = ["hook", "sh", "dash", "bash", "timeout"];

#[derive(Clone, Copy)]
pub struct Caller {
    pub hook: u32,
    /// The process that ran the hook, or that holds the plugin.
    pub agent: u32,
}

impl Caller {
    /// With the instance that it descends from.
    pub fn of(connection: &UnixStream, instances: &Instances) -> Option<(Self, Arc<Instance>)> {
        let hook = connection.peer_cred().ok()?.pid()?.try_into().ok()?;
        let look_up = if cfg!(target_os = "linux") { Process::from_proc } else { Process::from_ps };
        let mut agent = None;
        for process in iter::successors(look_up(hook), |process| look_up(process.parent)).take(MAX_DEPTH) {
            agent = agent.or((!GO_BETWEENS.contains(&&*process.name)).then_some(process.id));
            if let Some(instance) = instances.with_root(process.id) {
                return Some((Self { hook, agent: agent.unwrap_or(process.id) }, instance));
            }
        }
        None
    }
}

#[derive(Debug, PartialEq)]
struct Process {
    id: u32,
    parent: u32,
    name: String,
}

impl Process {
    fn from_proc(id: u32) -> Option<Self> {
        // The name in parentheses may hold anything, so fields are counted from its end.
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        Some(Self { id, parent: fields.split_whitespace().nth(1)?.parse().ok()?, name: name.into() })
    }

    fn from_ps(id: u32) -> Option<Self> {
        let listed =
            Command::new("/bin/ps").args(["-o", "ppid=", "-o", "comm=", "-p", &id.to_string()]).output().ok()?;
        let (parent, program) = std::str::from_utf8(&listed.stdout).ok()?.trim().split_once(' ')?;
        Some(Self { id, parent: parent.parse().ok()?, name: program.trim().rsplit('/').next()?.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ps_and_proc_agree() {
        let own = Process::from_proc(std::process::id()).unwrap();
        assert_eq!(own.parent, std::os::unix::process::parent_id());
        assert_eq!(Process::from_ps(own.id), Some(own));
    }
}

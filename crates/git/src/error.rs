//! Why a job failed, in plain words and in git's own.

use std::io;

use agentwire_protocol::runner::{Failure, FailureKind};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error(pub Failure);

const DISK_FULL: &str = "The disk is full. Remove worktrees that you no longer need, or ask the admin.";
/// Git's last lines hold its reason. A hook's may need a few more.
const QUOTED_LINES: usize = 12;

/// What git, ssh or curl print, and what it means. The first match counts.
type Causes = &'static [(&'static [&'static str], FailureKind, &'static str)];

const LOCAL_CAUSES: Causes = &[
    // A checkout does not say why it could not write to a file that it had opened.
    (
        &["no space left on device", "disk quota exceeded", "out of diskspace", "error: unable to write file"],
        FailureKind::DiskFull,
        DISK_FULL,
    ),
    (
        &["is already used by worktree", "is already checked out at"],
        FailureKind::BranchInUse,
        "That branch is checked out in another worktree.",
    ),
    (&["fatal: not a git repository"], FailureKind::Git, "The directory is no longer a git repository."),
];
const REMOTE_CAUSES: Causes = &[
    (
        &["permission denied (", "too many authentication failures"],
        FailureKind::Git,
        "The host refused your SSH key. Copy the key from Settings to your account at the host.",
    ),
    (
        &["could not read username", "could not read password"],
        FailureKind::Git,
        "The host wants a login, or there is no such repository. Store a git token for the host in Settings.",
    ),
    (
        &["authentication failed", "returned error: 403"],
        FailureKind::Git,
        "The host refused your login. Check the git token in Settings, and what it may do.",
    ),
    (
        &["host key verification failed"],
        FailureKind::Git,
        "The host's SSH key has changed. If that is expected, remove its line from ~/.ssh/known_hosts in a shell.",
    ),
    (&["could not resolve host"], FailureKind::Git, "The host's name is unknown. Check the address."),
    (
        &["failed to connect", "connection refused", "timed out", "network is unreachable", "operation too slow"],
        FailureKind::Git,
        "The host cannot be reached. Check the address. A port on the server's own loopback needs sandbox.host_ports.",
    ),
    (&["certificate"], FailureKind::Git, "The host's TLS certificate is not trusted here."),
    (
        &["' not found", "repository not found", "does not appear to be a git repository", "is this a git repository"],
        FailureKind::Git,
        "There is no repository at that address, or you may not see it.",
    ),
    (
        &["(fetch first)", "(non-fast-forward)"],
        FailureKind::Git,
        "The remote branch has commits that this one lacks. Fetch, then merge or rebase.",
    ),
    (&["[remote rejected]"], FailureKind::Git, "The host declined the push."),
];

impl Error {
    pub fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self(Failure { kind, detail: detail.into() })
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Invalid, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::NotFound, detail)
    }

    pub fn refused(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Git, detail)
    }

    /// From what a failed command printed. A remote's full disk is not ours, and a local hook's time-out is no host's.
    pub fn explain(program: &str, printed: &str, was_online: bool) -> Self {
        let lowercase = printed.to_lowercase();
        let all_lines: Vec<_> = lowercase.lines().collect();
        let own_lines: Vec<_> = lowercase.lines().filter(|line| !line.starts_with("remote:")).collect();
        let find = |causes: Causes, lines: &[&str]| {
            causes.iter().find(|(signs, ..)| signs.iter().any(|sign| lines.iter().any(|line| line.contains(sign))))
        };
        let cause = find(LOCAL_CAUSES, &own_lines).or(find(REMOTE_CAUSES, &all_lines).filter(|_| was_online));
        let said = format!("{program} said:\n{}", last_lines(printed));
        match cause {
            Some((_, kind, plain)) => Self::new(*kind, format!("{plain}\n{said}")),
            None => Self::refused(said),
        }
    }
}

pub fn last_lines(printed: &str) -> String {
    let lines: Vec<_> = (printed.lines().map(str::trim_end))
        .filter(|line| !line.is_empty() && !line.starts_with("hint:") && *line != "remote:")
        .collect();
    lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::new(FailureKind::DiskFull, DISK_FULL),
            _ => Self::refused(format!("A file operation failed: {error}.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_blamed_only_on_the_side_that_has_it() {
        let first_line = |printed, was_online| {
            Error::explain("git", printed, was_online).0.detail.lines().next().unwrap().to_owned()
        };
        assert_eq!(first_line("fatal: write error: No space left on device", true), DISK_FULL);
        let declined = "remote: No space left on device\n ! [remote rejected] a -> a";
        assert_eq!(first_line(declined, true), "The host declined the push.");
        assert_eq!(first_line("the tests timed out", false), "git said:");
    }
}

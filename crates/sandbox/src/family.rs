//! Finds and ends descendants where there is no pid namespace to do it.

use std::fs;

use nix::{
    errno::Errno,
    sys::{
        signal::{Signal, kill},
        wait::{WaitStatus, waitpid},
    },
    unistd::Pid,
};

/// Those of each thread, oldest first.
pub fn children(pid: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: Vec<_> = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.iter().flat_map(|list| list.split_whitespace()).flat_map(str::parse).map(Pid::from_raw).collect()
}

/// Kills a subreaper's children, and the orphans that this gives it, until only `spared` is left.
pub fn kill_children(spared: Option<Pid>) {
    loop {
        let doomed: Vec<Pid> = children(Pid::this()).into_iter().filter(|&child| Some(child) != spared).collect();
        if doomed.is_empty() {
            return;
        }
        // A child's number stays its own until it is waited for.
        for &child in &doomed {
            let _ = kill(child, Signal::SIGKILL);
        }
        for child in doomed {
            while waitpid(child, None) == Err(Errno::EINTR) {}
        }
    }
}

/// Without a pid namespace for each instance, this ends what the runner leaves, and what a killed reaper does.
pub fn reap_until_end_of(runner: Pid) -> anyhow::Result<i32> {
    loop {
        let code = exit_code(waitpid(None, None)?, runner);
        kill_children(code.is_none().then_some(runner));
        if let Some(code) = code {
            return Ok(code);
        }
    }
}

/// The exit code as a shell gives it, if it was `pid` that ended.
pub fn exit_code(status: WaitStatus, pid: Pid) -> Option<i32> {
    match status {
        WaitStatus::Exited(ended, code) if ended == pid => Some(code),
        WaitStatus::Signaled(ended, signal, _) if ended == pid => Some(128 + signal as i32),
        _ => None,
    }
}

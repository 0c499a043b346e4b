//! Stands where an instance's bubblewrap would. Orphans fall to it, so that a hook's ancestry still names its
//! instance, and all that the command started ends with it. It stays outside the instance's Landlock domain.

use std::process::Command;

use nix::{
    sys::{
        prctl,
        signal::{SigSet, Signal},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};

use crate::family;

/// Tells a reaper to kill all that is below it.
pub const END: Signal = Signal::SIGTERM;
const KILLED: i32 = 128 + Signal::SIGKILL as i32;

/// Gives the command's exit code, once no descendant is left.
pub fn supervise(mut command: Command) -> anyhow::Result<i32> {
    // Its environment holds the instance's token.
    prctl::set_dumpable(false)?;
    prctl::set_child_subreaper(true)?;
    let signals = SigSet::from_iter([Signal::SIGCHLD, END]);
    signals.thread_block()?;
    prctl::set_pdeathsig(END)?;
    let child = Pid::from_raw(command.spawn()?.id().try_into()?);

    let mut code = None;
    while code.is_none() && signals.wait()? != END {
        while let Ok(status) = waitpid(None, Some(WaitPidFlag::WNOHANG))
            && status != WaitStatus::StillAlive
        {
            code = code.or(family::exit_code(status, child));
        }
    }
    family::kill_children(None);
    Ok(code.unwrap_or(KILLED))
}

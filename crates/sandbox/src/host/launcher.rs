//! The one process that keeps root. All that it does is start a keeper under a user's uid.

use std::{
    os::{
        fd::{AsFd, BorrowedFd},
        unix::process::CommandExt,
    },
    process::{Command, Stdio},
};

use anyhow::Context;

use super::starter::{Starter, User};
use crate::{channel::Channel, plan::Outcome};

pub struct Launcher(Channel);

impl Launcher {
    /// Called while the server is still root, which is why the launcher can believe this first message.
    pub fn start(starter: &Starter) -> anyhow::Result<Self> {
        let (channel, launchers_end) = Channel::pair()?;
        channel.send(starter, None)?;
        Command::new("/proc/self/exe")
            .arg0("agentwire")
            .arg("launcher")
            .env_clear()
            .current_dir("/")
            .stdin(launchers_end)
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start the launcher")?;
        Ok(Self(channel))
    }

    pub fn start_runner(&self, user: User, server: BorrowedFd) -> anyhow::Result<()> {
        self.0.send(&user, Some(server)).context("the launcher has ended; restart the server")
    }
}

/// `agentwire launcher`. Ends with the server.
pub fn launcher_main() -> anyhow::Result<()> {
    crate::os::shed_inheritance()?;
    let requests = Channel::from_stdin()?;
    let Some((starter, _)) = requests.receive::<Starter>()? else { return Ok(()) };
    while let Some((user, server)) = requests.receive::<User>()? {
        let server = Channel::from(server.context("a request came without a channel")?);
        if let Err(error) = starter.start_runner(user, server.as_fd()) {
            // The server may have stopped waiting.
            let _ = server.send(&Outcome::Err(error.into()), None);
        }
    }
    Ok(())
}

//! The one process that keeps root. All that it does is start a keeper under a user's uid, and limit it.

use std::{
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    process::{Command, Stdio},
};

use anyhow::Context;

use super::starter::{Request, Starter};
use crate::channel::Channel;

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

    pub fn send(&self, request: &Request, server: OwnedFd) -> anyhow::Result<()> {
        self.0.send(request, Some(server.as_fd())).context("the launcher has ended; restart the server")
    }
}

/// `agentwire launcher`. Ends with the server.
pub fn launcher_main() -> anyhow::Result<()> {
    crate::os::shed_inheritance()?;
    let requests = Channel::from_stdin()?;
    let Some((starter, _)) = requests.receive::<Starter>()? else { return Ok(()) };
    while let Some((request, server)) = requests.receive::<Request>()? {
        starter.serve(request, server.context("a request came without a channel")?);
    }
    Ok(())
}

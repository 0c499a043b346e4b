//! The processes of a trial: for each throwaway user a stand-in for the runner, and actors in place of agents. Each
//! obeys one channel, and ends when it closes.

use std::{
    fs,
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use nix::sys::socket::{getsockopt, sockopt};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::act::{Act, Done, Process};
use crate::{Host, channel::Channel, host::Tenant, inside::Boot, plan::Identity};

/// An act takes milliseconds; this only ends the wait for one that hangs.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// Longer than the wait for its end.
const DAEMON_SECONDS: &str = "30";

/// Two files of the runner's, as instances would name them.
#[derive(Serialize, Deserialize)]
pub struct RunnerFiles {
    pub state: PathBuf,
    pub gate: PathBuf,
}

#[derive(Serialize, Deserialize)]
enum Cue {
    Perform(Act),
    /// Leave a daemon that holds the channel, and end.
    Abscond,
}

/// A throwaway user's sandbox, from outside.
pub struct Guest {
    channel: Channel,
    pub runner: Process,
    pub files: RunnerFiles,
}

/// One of its instances.
pub struct Actor {
    channel: Channel,
    pub process: Process,
}

impl Guest {
    pub fn start(host: &Host, tenant: Tenant) -> anyhow::Result<Self> {
        Self::start_with(|channel| host.start(tenant, &Identity::default(), channel))
    }

    pub fn start_with(start: impl FnOnce(OwnedFd) -> anyhow::Result<()>) -> anyhow::Result<Self> {
        let (channel, far_end) = Channel::pair()?;
        start(far_end).context("a throwaway user's sandbox did not start")?;
        let (files, runner) = meet(&channel)?;
        Ok(Self { channel, runner, files })
    }

    pub fn actor(&self) -> anyhow::Result<Actor> {
        let (channel, far_end) = Channel::pair()?;
        self.channel.send(&(), Some(far_end.as_fd()))?;
        drop(far_end);
        let ((), process) = meet(&channel).context("a throwaway user's instance did not start")?;
        Ok(Actor { channel, process })
    }
}

impl Actor {
    /// `None` if the act was the actor's end.
    pub fn attempt(&self, act: Act) -> anyhow::Result<Option<Done>> {
        self.channel.send(&Cue::Perform(act), None)?;
        Ok(self.channel.receive()?.map(|(done, _)| done))
    }

    /// For an act that has to work.
    pub fn perform(&self, act: Act) -> anyhow::Result<String> {
        self.attempt(act)?.context("the instance ended")?.map_err(anyhow::Error::msg)
    }

    /// Succeeds if a daemon outlives the instance.
    pub fn abscond(self) -> anyhow::Result<Done> {
        self.channel.send(&Cue::Abscond, None)?;
        self.channel.receive::<()>()?.context("no daemon could be started")?;
        Ok(match self.channel.receive::<()>() {
            Ok(_) => Err("It ended with its instance".into()),
            Err(_) => Ok(String::new()),
        })
    }
}

/// Sends a socket of this process's making. The kernel tells its receiver who made it, by the receiver's numbers.
fn greet(channel: &Channel, message: &impl Serialize) -> anyhow::Result<()> {
    channel.send(message, Some(Channel::pair()?.1.as_fd()))
}

fn meet<T: DeserializeOwned>(channel: &Channel) -> anyhow::Result<(T, Process)> {
    channel.set_timeout(ANSWER_TIMEOUT)?;
    let (message, socket) = channel.receive_with_descriptor()?;
    Ok((message, Process::find(getsockopt(&socket, sockopt::PeerCredentials)?.pid())?))
}

/// `agentwire nest trial`. Its channel comes in place of a runner's listener.
pub fn stand_in_main() -> anyhow::Result<()> {
    let boot = Boot::receive()?;
    let channel = Channel::from(OwnedFd::from(boot.listener.try_clone()?));
    let files = RunnerFiles { state: boot.state_dir.join("trial"), gate: boot.run_dir.join("trial") };
    for file in [&files.state, &files.gate] {
        fs::write(file, "the runner's")?;
    }
    boot.ready();
    greet(&channel, &files)?;
    while let Some(((), actors_end)) = channel.receive()? {
        let mut actor = boot.plain_instance(vec![boot.program.clone().into(), "nest".into(), "actor".into()])?;
        // Its keeper ends and reaps them all.
        actor.stdin(actors_end.context("a descriptor is missing")?).process_group(0).spawn()?;
    }
    Ok(())
}

/// `agentwire nest actor`.
pub fn actor_main() -> anyhow::Result<()> {
    let channel = Channel::from_stdin()?;
    greet(&channel, &())?;
    while let Some((cue, _)) = channel.receive()? {
        match cue {
            Cue::Perform(act) => channel.send(&act.perform(), None)?,
            Cue::Abscond => {
                let mut daemon = Command::new("setsid");
                daemon.args(["--fork", "sleep", DAEMON_SECONDS]).stdin(channel.as_fd().try_clone_to_owned()?);
                ensure!(daemon.stdout(Stdio::null()).status()?.success(), "setsid failed");
                return channel.send(&(), None);
            }
        }
    }
    Ok(())
}

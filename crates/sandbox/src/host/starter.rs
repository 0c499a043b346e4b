//! Starts keepers. As root this code runs in the launcher, so it takes nothing from the server but a [`User`].

use std::{
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    account::Account,
    data_dir::{DataDir, PRIVATE, ensure_dir},
};
use crate::{
    channel::Channel,
    plan::{Identity, Job, Outcome, Plan},
};

/// A launch takes tens of milliseconds; this only ends the wait for one that hangs.
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(60);
/// The probe has the uid just below the first user's.
const PROBE_NUMBER: u32 = 0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct User {
    pub id: Uuid,
    pub number: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Starter {
    pub plan: Plan,
    pub data: DataDir,
    /// Set if each user gets a uid.
    pub first_uid: Option<u32>,
}

impl Starter {
    /// `server` is the channel on which the keeper will talk to the server.
    pub fn start_runner(&self, user: User, server: BorrowedFd) -> anyhow::Result<()> {
        ensure!(user.number != PROBE_NUMBER, "user numbers start at 1");
        let name = user.id.to_string();
        self.start(user.number, self.data.homes().join(&name), self.data.runners().join(&name), server)
    }

    /// Runs all that a launch runs, with a stand-in for the runner.
    pub fn probe(&self) -> anyhow::Result<Outcome> {
        // Named after the uid, so that a changed `first_uid` does not find the directory taken.
        let dir = self.data.probe().join(self.first_uid.unwrap_or_default().to_string());
        let identity = Identity { user_id: Uuid::nil(), credential: String::new() };
        let no_listener = std::fs::File::open("/dev/null")?.into();
        converse(&identity, no_listener, |server| self.start(PROBE_NUMBER, dir.clone(), dir, server))
    }

    /// A command that runs as the probe does.
    pub fn probe_command(&self, program: &Path) -> anyhow::Result<Command> {
        Ok(command_as(self.account(PROBE_NUMBER)?, program))
    }

    fn account(&self, number: u32) -> anyhow::Result<Option<Account>> {
        self.first_uid.map(|first_uid| Account::of_user(first_uid, number)).transpose()
    }

    fn start(&self, number: u32, home: PathBuf, dir: PathBuf, server: BorrowedFd) -> anyhow::Result<()> {
        let account = self.account(number)?;
        ensure_dir(&home, PRIVATE, account)?;
        ensure_dir(&dir, PRIVATE, account)?;
        let (keeper, keepers_end) = Channel::pair()?;
        let mut child = command_as(account, &self.plan.program)
            .arg("keeper")
            .stdin(keepers_end)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .with_context(|| {
                format!("cannot run {}; is its file system mounted noexec?", self.plan.program.display())
            })?;
        let sent =
            keeper.send(&Job { plan: self.plan.clone(), home, dir, probe: number == PROBE_NUMBER }, Some(server));
        // The keeper forks at once, so that it is nobody's child.
        child.wait()?;
        sent
    }
}

fn command_as(account: Option<Account>, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir("/");
    if let Some(account) = account {
        // This also clears root's supplementary groups.
        command.uid(account.uid).gid(account.gid);
    }
    command
}

/// The server's part in a launch: has `start` pass a channel to a new keeper, and waits for its answer.
pub fn converse(
    identity: &Identity,
    listener: OwnedFd,
    start: impl FnOnce(BorrowedFd) -> anyhow::Result<()>,
) -> anyhow::Result<Outcome> {
    let (keeper, keepers_end) = Channel::pair()?;
    keeper.set_timeout(LAUNCH_TIMEOUT)?;
    keeper.send(identity, Some(listener.as_fd()))?;
    drop(listener);
    start(keepers_end.as_fd())?;
    drop(keepers_end);
    let answer = keeper.receive().context("waiting for the sandbox to start")?;
    Ok(answer.context("the sandbox's keeper ended without a word; see the log under runners/ in the data directory")?.0)
}

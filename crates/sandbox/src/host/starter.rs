//! Starts and limits keepers. As root this code runs in the launcher, so it takes nothing from the server but a
//! [`Request`].

use std::{
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::process::CommandExt,
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use agentwire_protocol::api::Resources;
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    account::Account,
    cgroup::Cgroups,
    data_dir::{DataDir, PRIVATE, ensure_dir},
};
use crate::{
    channel::Channel,
    plan::{Duty, Identity, Job, Outcome, Plan},
};

/// A launch takes tens of milliseconds; this only ends the wait for one that hangs.
const LAUNCH_TIMEOUT: Duration = Duration::from_secs(60);

/// Whom a sandbox is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Tenant {
    User {
        id: Uuid,
        number: u32,
    },
    /// The check at each start. It has `first_uid` itself.
    Probe,
    /// The throwaway users of a trial, who have the two uids below that.
    Intruder,
    Neighbour,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Start(Tenant),
    Limit(Tenant, Resources),
}

#[derive(Serialize, Deserialize)]
pub struct Starter {
    pub plan: Plan,
    pub data: DataDir,
    /// Set if each user gets a uid.
    pub first_uid: Option<u32>,
    pub cgroups: Option<Cgroups>,
}

impl Starter {
    /// One [`Outcome`] follows on `server`, from here or from the new keeper.
    pub fn serve(&self, request: Request, server: OwnedFd) {
        let outcome: Outcome = match request {
            Request::Start(tenant) => match self.start(tenant, server.as_fd()) {
                Ok(()) => return,
                Err(error) => Err(error.into()),
            },
            Request::Limit(tenant, resources) => self.limit(tenant, resources).map_err(Into::into),
        };
        // The server may have stopped waiting.
        let _ = Channel::from(server).send(&outcome, None);
    }

    /// Runs all that a launch runs, with a stand-in for the runner.
    pub fn probe(&self) -> anyhow::Result<Outcome> {
        let no_listener = std::fs::File::open("/dev/null")?.into();
        converse(Some((&Identity::default(), no_listener)), |server| self.start(Tenant::Probe, server.as_fd()))
    }

    /// A command that runs as the probe does.
    pub fn probe_command(&self, program: &Path) -> anyhow::Result<Command> {
        Ok(command_as(self.account(Tenant::Probe)?, program))
    }

    fn account(&self, tenant: Tenant) -> anyhow::Result<Option<Account>> {
        let (below, number) = match tenant {
            Tenant::User { number, .. } => {
                ensure!(number > 0, "user numbers start at 1");
                (0, number)
            }
            Tenant::Probe => (0, 0),
            Tenant::Intruder => (1, 0),
            Tenant::Neighbour => (2, 0),
        };
        self.first_uid.map(|first_uid| Account::of_user(first_uid.saturating_sub(below), number)).transpose()
    }

    fn start(&self, tenant: Tenant, server: BorrowedFd) -> anyhow::Result<()> {
        let account = self.account(tenant)?;
        let (home, dir) = tenant.places(&self.data, self.first_uid);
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
        let sent = keeper.send(&Job { plan: self.plan.clone(), home, dir, duty: tenant.duty() }, Some(server));
        // The keeper forks at once, so that it is nobody's child.
        child.wait()?;
        sent
    }

    fn limit(&self, tenant: Tenant, resources: Resources) -> anyhow::Result<()> {
        let (cgroups, account) = self.cgroups.as_ref().zip(self.account(tenant)?).context("there are no cgroups")?;
        cgroups.limit(account.uid, &tenant.places(&self.data, self.first_uid).1, resources)
    }
}

impl Tenant {
    /// The home, and the keeper's directory.
    pub fn places(self, data: &DataDir, first_uid: Option<u32>) -> (PathBuf, PathBuf) {
        let name = match self {
            Self::User { id, .. } => return (data.homes().join(id.to_string()), data.runners().join(id.to_string())),
            Self::Probe => "probe",
            Self::Intruder => "intruder",
            Self::Neighbour => "neighbour",
        };
        // Named after the uid, so that a changed `first_uid` does not find the directories taken.
        let dir = data.probe().join(format!("{name}-{}", first_uid.unwrap_or_default()));
        (dir.with_extension("home"), dir)
    }

    fn duty(self) -> Duty {
        match self {
            Self::User { .. } => Duty::Runner,
            Self::Probe => Duty::Probe,
            Self::Intruder | Self::Neighbour => Duty::Trial,
        }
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

/// The server's part in a request: has `send` pass a channel on, and waits for the answer. A new keeper first reads
/// its `introduction` there, which holds the runner's listener.
pub fn converse(
    introduction: Option<(&Identity, OwnedFd)>,
    send: impl FnOnce(OwnedFd) -> anyhow::Result<()>,
) -> anyhow::Result<Outcome> {
    let (keeper, keepers_end) = Channel::pair()?;
    keeper.set_timeout(LAUNCH_TIMEOUT)?;
    if let Some((identity, listener)) = introduction {
        keeper.send(identity, Some(listener.as_fd()))?;
    }
    send(keepers_end)?;
    let answer = keeper.receive().context("waiting for the sandbox to start")?;
    Ok(answer.context("the sandbox's keeper ended without a word; see the log under runners/ in the data directory")?.0)
}

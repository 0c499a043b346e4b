//! `agentwire shutdown`: ends what outlives a server, and the server too.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use agentwire_protocol::runner::{Call, remote::Dialed};
use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use nix::{
    errno::Errno,
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{database::cluster, keys::Keys, runners::connection::Dialer, state_dir::StateDir};

/// Postgres writes a checkpoint before it exits.
const PATIENCE: Duration = Duration::from_secs(60);
/// Docker kills a container ten seconds after asking it to stop, and the database must have closed by then.
const AGENTS_PATIENCE: Duration = Duration::from_secs(7);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub struct Ended {
    pub runners: usize,
    pub server: bool,
    pub database: bool,
}

pub async fn shutdown(state_dir: &Path) -> anyhow::Result<Ended> {
    if !fs::exists(state_dir)
        .with_context(|| format!("cannot read {}; run this as the user who started the server", state_dir.display()))?
    {
        return Ok(Ended { runners: 0, server: false, database: false });
    }
    let dir = Arc::new(StateDir::open(state_dir)?);
    // Runners go first, so that the server records how their instances ended, and again for any that it just started.
    let runners = end_runners(&dir).await?;
    let mut server = false;
    while end_process(dir.lock_holder()?, Signal::SIGINT, "the server").await? {
        server = true;
    }
    let runners = runners + end_runners(&dir).await?;
    let database = end_process(cluster::postmaster(&dir), Signal::SIGINT, "the private database").await?;
    Ok(Ended { runners, server, database })
}

/// For a server that takes everything with it, while it still serves and so records how each instance ended.
pub async fn end_agents(state_dir: &Path) -> anyhow::Result<()> {
    let dir = Arc::new(StateDir::open(state_dir)?);
    let ended = tokio::time::timeout(AGENTS_PATIENCE, end_runners(&dir)).await;
    ended.context("some agents are still ending")?.map(drop)
}

/// For the same server, once it has stopped.
pub async fn end_database(state_dir: &Path) -> anyhow::Result<()> {
    end_process(cluster::postmaster(&StateDir::open(state_dir)?), Signal::SIGINT, "the private database")
        .await
        .map(drop)
}

async fn end_runners(dir: &Arc<StateDir>) -> anyhow::Result<usize> {
    let users = Dialer::users(dir);
    if users.is_empty() {
        return Ok(0);
    }
    let dialer = Dialer::new(dir.clone(), Keys::load(dir)?, None)?;
    let endings = users.into_iter().map(async |user| {
        let answer = dialer
            .open::<()>(user, Call::Shutdown)
            .await
            .with_context(|| format!("cannot end the runner of {user}"))?;
        if matches!(answer, Dialed::Absent(_)) {
            return Ok(0);
        }
        until(async || !dialer.may_be_listening(user).await, "a runner").await.map(|()| 1)
    });
    Ok(try_join_all(endings).await?.into_iter().sum())
}

pub(crate) async fn end_process(pid: Option<Pid>, signal: Signal, name: &str) -> anyhow::Result<bool> {
    let Some(pid) = pid else {
        return Ok(false);
    };
    match kill(pid, signal) {
        Err(Errno::ESRCH) => return Ok(true),
        sent => sent.with_context(|| format!("cannot signal {name}"))?,
    }
    // A process that has ended is a zombie until its parent notices.
    let running =
        || fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|status| !status.contains("\nState:\tZ"));
    until(async || !running(), name).await.map(|()| true)
}

async fn until(ended: impl AsyncFn() -> bool, name: &str) -> anyhow::Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while !ended().await {
        ensure!(Instant::now() < deadline, "{name} did not end within {} s", PATIENCE.as_secs());
        tokio::time::sleep(POLL_INTERVAL).await;
    }
    Ok(())
}

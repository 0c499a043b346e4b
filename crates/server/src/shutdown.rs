//! `agentwire shutdown`: ends what outlives a server, and the server too.

use std::{
    fs,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use agentwire_protocol::runner::Call;
use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{database::cluster, keys::Keys, runners::connection::Dialer, state_dir::StateDir};

/// Postgres writes a checkpoint before it exits.
const PATIENCE: Duration = Duration::from_secs(60);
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
    let server = end_process(dir.lock_holder()?, Signal::SIGTERM, "the server").await?;
    let runners = runners + end_runners(&dir).await?;
    let database = end_process(cluster::postmaster(&dir), Signal::SIGINT, "the private database").await?;
    Ok(Ended { runners, server, database })
}

async fn end_runners(dir: &Arc<StateDir>) -> anyhow::Result<usize> {
    let users = Dialer::users(dir);
    if users.is_empty() {
        return Ok(0);
    }
    let dialer = Dialer::new(dir.clone(), Keys::load(dir)?)?;
    let endings = users.into_iter().map(async |user| {
        let answer = dialer
            .open::<()>(user, Call::Shutdown)
            .await
            .with_context(|| format!("cannot end the runner of {user}"))?;
        if answer.is_none() {
            return Ok(0);
        }
        until(async || !dialer.is_listening(user).await, "a runner").await.map(|()| 1)
    });
    Ok(try_join_all(endings).await?.into_iter().sum())
}

async fn end_process(pid: Option<Pid>, signal: Signal, name: &str) -> anyhow::Result<bool> {
    let Some(pid) = pid else {
        return Ok(false);
    };
    kill(pid, signal).with_context(|| format!("cannot signal {name}"))?;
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

//! What admins do to the runners as a whole: limit them, list them, and test the boundary around them.

use std::time::Duration;

use agentwire_protocol::{
    api::{Crossing, Named, Resources, RunnerState, RunnerStatus, User},
    runner::{Call, remote::Dialed},
};
use tokio::time::timeout;

use super::Placement;
use crate::{
    app::App,
    authorize::{Administer, Authorized, Owner, RunnerOf},
    error::{Code, Error, Result},
    store::{limits, users},
};

/// A runner that is out of memory must not hold up the list of all.
const FACTS_TIMEOUT: Duration = Duration::from_secs(3);

pub(super) async fn resources(app: &App, runner: RunnerOf) -> Result<Resources> {
    let stored = limits::of(app.db(), &runner).await?;
    Ok(Resources { memory_mb: stored.memory_mb, processes: stored.processes })
}

/// Holds a runner, and all that it has started or will start, to its user's limits.
pub(super) async fn limit(app: &App, runner: RunnerOf) -> Result<()> {
    if !app.boundary.cgroups {
        return Ok(());
    }
    // Reading and applying are one step, or an older limit could be applied last.
    let _in_turn = app.runners.limiting.lock().await;
    let (id, resources) = (runner.owner_id(), resources(app, runner).await?);
    let applied = match &app.runners.placement {
        Placement::Host(launcher) => {
            launcher.limit(id, users::number(app.db(), &runner).await?.unsigned_abs(), resources).await
        }
        Placement::Pods(pods) => pods.limit(id, resources).await.map_err(anyhow::Error::msg),
    };
    let Err(error) = applied else { return Ok(()) };
    let email = users::get(app.db(), id).await?.email;
    Err(Error::new(Code::Conflict, format!("The limits of {email} are stored, but could not be applied: {error:#}.")))
}

/// For a runner that this server did not start: the one that did may have been killed before it had set the limits.
pub(super) async fn limit_if_running(app: &App, runner: RunnerOf) -> Result<()> {
    // A pod has its limits from birth.
    if !app.boundary.cgroups || app.boundary.pods || !app.runners.dialer.may_be_listening(runner.owner_id()).await {
        return Ok(());
    }
    match limit(app, runner).await {
        // Its user must still be able to stop what takes too much.
        Err(error) if error.code == Code::Conflict => tracing::warn!("{error}"),
        limited => limited?,
    }
    Ok(())
}

/// Brings every running user in line with the stored limits. A failure spares nobody else.
pub async fn apply_limits(app: &App, _by: &Authorized<Administer>) -> Result<()> {
    let mut outcome = Ok(());
    for user in app.runners.dialer.running_users().await? {
        outcome = outcome.and(limit(app, RunnerOf::connected(user)).await);
    }
    outcome
}

/// Starts no runner.
pub async fn status(app: &App, _by: &Authorized<Administer>, user: User) -> RunnerStatus {
    let (state, facts) = match timeout(FACTS_TIMEOUT, app.runners.dialer.open(user.id, Call::Facts)).await {
        Ok(Ok(Dialed::Open((facts, _)))) => (RunnerState::Running, Some(facts)),
        Ok(Ok(Dialed::Absent(_))) => (RunnerState::Stopped, None),
        _ => (RunnerState::Unreachable, None),
    };
    RunnerStatus { user: Named { id: user.id, name: user.name }, state, facts }
}

pub async fn try_crossings(app: &App, _by: &Authorized<Administer>) -> Result<Vec<Crossing>> {
    let tried = match &app.runners.placement {
        Placement::Host(launcher) => launcher.try_crossings().await,
        Placement::Pods(pods) => {
            // In a task, so that the throwaway pods are deleted even if the caller hangs up.
            let pods = pods.clone();
            tokio::spawn(async move { pods.try_crossings().await }).await?.map_err(anyhow::Error::msg)
        }
    };
    tried.map_err(|error| Error::new(Code::RunnerUnavailable, format!("The check could not run: {error:#}.")))
}

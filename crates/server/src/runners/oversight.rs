//! What admins do to the runners as a whole: limit them, list them, and test the boundary around them.

use std::time::Duration;

use agentwire_protocol::{
    api::{Crossing, Named, Resources, RunnerState, RunnerStatus, User},
    runner::Call,
};
use tokio::time::timeout;

use crate::{
    app::App,
    authorize::{Administer, Authorized, Owner, RunnerOf},
    error::{Code, Error, Result},
    store::{limits, users},
};

/// A runner that is out of memory must not hold up the list of all.
const FACTS_TIMEOUT: Duration = Duration::from_secs(3);

/// Holds a runner, and all that it has started or will start, to its user's limits.
pub(super) async fn limit(app: &App, runner: RunnerOf) -> Result<()> {
    if !app.boundary.cgroups {
        return Ok(());
    }
    // Reading and applying are one step, or an older limit could be applied last.
    let _in_turn = app.runners.limiting.lock().await;
    let (id, stored) = (runner.owner_id(), limits::of(app.db(), &runner).await?);
    let number = users::number(app.db(), &runner).await?.unsigned_abs();
    let resources = Resources { memory_mb: stored.memory_mb, processes: stored.processes };
    let Err(error) = app.runners.launcher.limit(id, number, resources).await else { return Ok(()) };
    let email = users::get(app.db(), id).await?.email;
    Err(Error::new(Code::Conflict, format!("The limits of {email} are stored, but could not be applied: {error:#}.")))
}

/// Brings every running user in line with the stored limits. A failure spares nobody else.
pub async fn apply_limits(app: &App, _by: &Authorized<Administer>) -> Result<()> {
    let mut outcome = Ok(());
    for user in app.runners.dialer.known_users() {
        if app.runners.dialer.is_listening(user).await {
            outcome = outcome.and(limit(app, RunnerOf::connected(user)).await);
        }
    }
    outcome
}

/// Starts no runner.
pub async fn status(app: &App, _by: &Authorized<Administer>, user: User) -> RunnerStatus {
    let (state, facts) = match timeout(FACTS_TIMEOUT, app.runners.dialer.open(user.id, Call::Facts)).await {
        Ok(Ok(Some((facts, _)))) => (RunnerState::Running, Some(facts)),
        Ok(Ok(None)) => (RunnerState::Stopped, None),
        _ => (RunnerState::Unreachable, None),
    };
    RunnerStatus { user: Named { id: user.id, name: user.name }, state, facts }
}

pub async fn try_crossings(app: &App, _by: &Authorized<Administer>) -> Result<Vec<Crossing>> {
    let tried = app.runners.launcher.try_crossings().await;
    tried.map_err(|error| Error::new(Code::RunnerUnavailable, format!("The check could not run: {error:#}.")))
}

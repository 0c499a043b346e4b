//! Enforcing the admin's limits: refusing work past a cap, and a patrol for what is running already.

mod patrol;
pub mod words;

use agentwire_agents::BARE;
use uuid::Uuid;

pub use self::patrol::patrol;
use crate::{
    app::App,
    authorize::{OnInstance, Owner, Right},
    error::{Code, Error, Result},
    store::limits,
};

/// The hub's subject for a change to anyone's limits, as the trigger `limits_changed` sends it.
pub const CHANGES: Uuid = Uuid::from_u128(1);

/// Refuses more work for a capped agent. A shell or a sign-in is never capped, so that work can still be saved.
pub async fn check_caps<R: Right>(app: &App, on: &OnInstance<R>) -> Result<()> {
    match on.row() {
        row if row.agent_type == BARE || row.login => Ok(()),
        row => check(app, on, Some(row.id)).await,
    }
}

/// For before a run is ended or its conversation dropped, so that a refusal costs neither.
pub async fn check_next_run<R: Right>(app: &App, on: &OnInstance<R>) -> Result<()> {
    check_caps(app, on).await?;
    limits::check_room(&mut *app.db().acquire().await?, on, Some(on.row().id)).await
}

/// Refuses a new agent to a user whose month is used up.
pub async fn check_month(app: &App, owner: &impl Owner) -> Result<()> {
    check(app, owner, None).await
}

async fn check(app: &App, owner: &impl Owner, instance: Option<Uuid>) -> Result<()> {
    match limits::cap_reached(app.db(), owner, instance).await? {
        Some(cap) => Err(Error::new(Code::LimitReached, words::reached(cap, &limits::of(app.db(), owner).await?))),
        None => Ok(()),
    }
}

/// For a new run to show, since not everyone gets notifications.
pub async fn disk_warning(app: &App, owner: &impl Owner) -> Result<Option<String>> {
    Ok(limits::disk_excess(app.db(), owner).await?.map(|(size, limit)| words::disk(size, limit)))
}

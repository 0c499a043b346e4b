//! The part of offboarding that takes a runner: ending someone's agents, and deleting their files.

use std::time::Duration;

use uuid::Uuid;

use crate::{
    app::App,
    authorize::{Administer, Authorized, RunnerOf},
    error::{Code, Error, Extra, Result},
    runners,
    store::{offboarding, users},
};

/// How soon agents are ended after a first try has failed.
const RETRY_INTERVAL: Duration = Duration::from_secs(30);

/// For a user who is already disabled.
pub async fn end_agents(app: &App, user: Uuid) -> Result<()> {
    let runner = RunnerOf::connected(user);
    runners::end(app, runner).await.map_err(|error| {
        let detail = "The user is offboarded, but their runner has not ended yet. The server keeps trying.";
        Error::new(Code::RunnerUnavailable, detail).with(Extra::Cause(error.into()))
    })?;
    offboarding::end_instances(app.db(), runner).await
}

/// Ending a runner twice does no harm, so replicas need no lock for this.
pub async fn finish_interrupted(app: &App) -> ! {
    loop {
        for user in offboarding::unfinished(app.db()).await.unwrap_or_default() {
            if let Err(error) = end_agents(app, user).await {
                tracing::warn!(%user, "cannot end the agents of an offboarded user: {error}");
            }
        }
        tokio::time::sleep(RETRY_INTERVAL).await;
    }
}

pub async fn delete_files(app: App, by: Authorized<Administer>, user: Uuid) -> Result<()> {
    let runner = RunnerOf::connected(user);
    let ensure_offboarded = async || match users::get(app.db(), user).await?.disabled {
        true => Ok(()),
        false => Err(Error::new(Code::Conflict, "Offboard this user first. Only then can their files be deleted.")),
    };
    ensure_offboarded().await?;
    end_agents(&app, user).await?;
    let vacant = runners::vacant(&app, runner).await;
    // They may have been restored meanwhile. From here on, nothing of theirs can start before this is done.
    ensure_offboarded().await?;
    vacant.erase(&app).await?;
    offboarding::forget_files(app.db(), &by, user).await
}

//! Ending the runner of a user who has left, and having one last runner delete their files.

use std::time::{Duration, Instant};

use agentwire_protocol::runner::{Answer, Call, wire};
use tokio::{sync::OwnedRwLockWriteGuard, time::timeout};

use super::{POD_PATIENCE, launch, open, unavailable};
use crate::{
    app::App,
    authorize::{Owner, RunnerOf},
    error::Result,
};

/// For a runner to exit once it has answered, and between two signs of life from one that deletes.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Stops all of a disabled user's instances, and their runner, if there is one.
pub async fn end(app: &App, runner: RunnerOf) -> Result<()> {
    // A launch that is under way holds this lock. A later one finds the user disabled.
    drop(app.runners.slot(runner).linked.read().await);
    // A runner that was already on its way out does not answer, which is no failure.
    let answer = app.runners.dialer.open::<()>(runner.owner_id(), Call::Shutdown).await.map(drop);
    if let Some(pods) = app.runners.placement.pods() {
        // It may be one that has not started yet, or that does not answer.
        pods.remove(runner.owner_id()).await.map_err(unavailable)?;
    }
    gone(app, runner).await.or_else(|error| answer.and(Err(error)))
}

async fn gone(app: &App, runner: RunnerOf) -> Result<()> {
    let exit = async {
        while app.runners.dialer.may_be_listening(runner.owner_id()).await {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    };
    timeout(PATIENCE, exit).await.map_err(|_| unavailable("it does not end"))
}

/// While this is held, nothing on this replica can launch the user's runner.
pub struct Vacant {
    runner: RunnerOf,
    _slot: OwnedRwLockWriteGuard<bool>,
}

/// For a runner that has been ended.
pub async fn vacant(app: &App, runner: RunnerOf) -> Vacant {
    Vacant { runner, _slot: app.runners.slot(runner).linked.write_owned().await }
}

impl Vacant {
    pub async fn erase(&self, app: &App) -> Result<()> {
        launch(app, self.runner, Instant::now() + POD_PATIENCE).await?;
        let (mut done, mut connection) = open::<bool>(app, self.runner, Call::Erase).await?;
        while !done {
            let news = timeout(PATIENCE, wire::receive::<Answer<bool>>(&mut connection)).await;
            done = news.map_err(|_| unavailable("it does not answer"))?.map_err(unavailable)??;
        }
        // The files go first, since a storage class may keep a volume whose claim is deleted.
        if let Some(pods) = app.runners.placement.pods() {
            pods.remove_volume(self.runner.owner_id()).await.map_err(unavailable)?;
        }
        gone(app, self.runner).await
    }
}

//! Takes up what other replicas have begun or left. Every step is safe to take twice, so there is no lock.

use std::{convert::Infallible, time::Duration};

use agentwire_protocol::runner::Call;

use super::{open, relink};
use crate::{
    app::App,
    authorize::RunnerOf,
    error::{Code, Result},
    projects::arrival,
    store::{
        instances::{self, Unreported},
        replicas,
    },
};

/// The longest that an ask waits if the one replica that was linked to its runner dies.
const INTERVAL: Duration = Duration::from_secs(2);
/// A replica that has been missing for this many rounds is dead, and not just connecting again.
const ROUNDS_UNTIL_DEAD: usize = 3;
/// A pod that has ended takes nothing but a name, so there is no hurry.
const TIDY_INTERVAL: Duration = Duration::from_secs(15);

/// Links to every runner that has live instances.
pub async fn relink_all(app: &App) -> Result<()> {
    for owner in instances::owners_of_live(app.db()).await? {
        relink(app, RunnerOf::connected(owner));
    }
    Ok(())
}

pub async fn reconcile(app: &App) -> ! {
    match tokio::join!(follow_replicas(app), tidy_pods(app)).0 {}
}

async fn follow_replicas(app: &App) -> Infallible {
    let mut seen = Vec::new();
    loop {
        if let Err(error) = round(app, &mut seen).await {
            tracing::debug!("cannot look for other replicas' work: {error}");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// `seen` has the replicas that lived in each of the last rounds, oldest first.
async fn round(app: &App, seen: &mut Vec<Vec<i32>>) -> Result<()> {
    relink_all(app).await?;
    for start in instances::unreported(app.db(), app.database.replica.id).await? {
        end_if_abandoned(app, start);
    }
    let live = replicas::live(app.db()).await?;
    // The database has been away, and the others need time to come back too.
    if !live.contains(&app.database.replica.id) {
        return Ok(());
    }
    seen.push(live);
    if seen.len() > ROUNDS_UNTIL_DEAD {
        let (earlier, living) = (seen.remove(0), seen.concat());
        instances::end_orphans(app.db(), &living).await?;
        if earlier.iter().any(|replica| !living.contains(replica)) {
            arrival::resume_all(app).await?;
        }
    }
    Ok(())
}

/// An outage can end a start after its row is stored and before its runner is asked, or hide that the row was stored.
fn end_if_abandoned(app: &App, start: Unreported) {
    let (app, runner) = (app.clone(), RunnerOf::connected(start.owner_id));
    // Each start holds this lock for reading.
    let Ok(none_under_way) = app.runners.slot(runner).linked.try_write_owned() else { return };
    tokio::spawn(async move {
        let _held = none_under_way;
        let asked = open::<Duration>(&app, runner, Call::IdleTime { instance: start.id }).await;
        if asked.is_err_and(|error| error.code == Code::NotRunning) {
            // The next round tries again.
            instances::end_abandoned(app.db(), &start).await.ok();
        }
    });
}

async fn tidy_pods(app: &App) {
    while let Some(pods) = app.runners.placement.pods() {
        if let Err(error) = pods.tidy().await {
            tracing::warn!("cannot remove the pods that have ended: {error}");
        }
        tokio::time::sleep(TIDY_INTERVAL).await;
    }
}

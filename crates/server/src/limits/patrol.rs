//! The job that interrupts capped agents, stops idle instances and measures homes.
//!
//! Every replica runs it. Postgres picks the one that tells people, and a second interrupt or stop does no harm.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use agentwire_protocol::runner::{Call, Job, Report};
use tokio::time::timeout;
use uuid::Uuid;

use super::{CHANGES, words};
use crate::{
    app::App,
    authorize::RunnerOf,
    error::{Code, Result},
    projects::jobs,
    runners,
    store::{
        instances,
        patrol::{self, Target},
    },
};

/// How long an agent may go on past a cap.
const INTERVAL: Duration = Duration::from_secs(2);
/// A capped agent that interrupts have not ended by then is stopped.
const INTERRUPT_GRACE: Duration = Duration::from_secs(30);
/// Measuring reads every directory of a home.
const MEASURE_INTERVAL: Duration = Duration::from_secs(15 * 60);
/// A runner that never answers is tried again after this.
const MAX_ERRAND_TIME: Duration = Duration::from_secs(10 * 60);
const IGNORED_INTERRUPTS: &str = "Stopped, since it went on working after it had reached a cap.";
/// The key of the one errand that measures, so that homes are read one at a time.
const MEASURING: Uuid = Uuid::max();

/// It sleeps while no limit needs it.
pub async fn patrol(app: &App) -> ! {
    let (mut changes, errands) = (app.hub.watch(CHANGES), Errands::default());
    loop {
        let is_needed = round(app, &errands).await.unwrap_or_else(|error| {
            tracing::warn!("cannot enforce limits: {error}");
            true
        });
        timeout(if is_needed { INTERVAL } else { Duration::MAX }, changes.changed()).await.unwrap_or_default();
    }
}

async fn round(app: &App, errands: &Errands) -> Result<bool> {
    let db = app.db();
    if !patrol::is_needed(db).await? {
        return Ok(false);
    }
    patrol::mark_capped(db).await?;
    patrol::warn_of_unpriced(db).await?;
    for (target, is_overdue) in patrol::capped_at_work(db, INTERRUPT_GRACE.as_secs_f64()).await? {
        errands.start(target.id, halt(app.clone(), target, is_overdue));
    }
    for (target, seconds) in patrol::at_rest(db).await? {
        errands.start(target.id, stop_if_idle(app.clone(), target, seconds));
    }
    errands.start(MEASURING, measure_homes(app.clone()));
    Ok(true)
}

/// Calls to runners, at most one for each subject. A slow runner holds up nobody else's limits.
#[derive(Default)]
struct Errands(Arc<Mutex<HashSet<Uuid>>>);

impl Errands {
    fn start(&self, subject: Uuid, errand: impl Future<Output = Result<()>> + Send + 'static) {
        const HELD: &str = "nothing panics while it holds the set";
        let running = self.0.clone();
        if !running.lock().expect(HELD).insert(subject) {
            return;
        }
        tokio::spawn(async move {
            match timeout(MAX_ERRAND_TIME, errand).await {
                Ok(Err(error)) if error.code != Code::NotRunning => {
                    tracing::warn!("cannot enforce a limit: {error}")
                }
                Err(_) => tracing::warn!("cannot enforce a limit: a runner does not answer"),
                Ok(_) => {}
            }
            running.lock().expect(HELD).remove(&subject);
        });
    }
}

async fn halt(app: App, target: Target, is_overdue: bool) -> Result<()> {
    match is_overdue {
        true => stop(&app, &target, IGNORED_INTERRUPTS).await,
        false => order(&app, &target, Call::Interrupt { instance: target.id }).await,
    }
}

async fn stop_if_idle(app: App, target: Target, limit_seconds: u32) -> Result<()> {
    let idle: Duration =
        runners::call(&app, &RunnerOf::connected(target.owner_id), Call::IdleTime { instance: target.id }).await?;
    if idle.as_secs() < limit_seconds.into() {
        return Ok(());
    }
    stop(&app, &target, &words::idle(limit_seconds)).await
}

async fn stop(app: &App, target: &Target, why: &str) -> Result<()> {
    order(app, target, Call::Stop { instance: target.id }).await?;
    patrol::note_stop(app.db(), target, why).await
}

async fn order(app: &App, target: &Target, call: Call) -> Result<()> {
    let runner = RunnerOf::connected(target.owner_id);
    let report: Report = runners::call(app, &runner, call).await?;
    instances::apply(app.db(), runner, &report).await
}

async fn measure_homes(app: App) -> Result<()> {
    while let Some(user) = patrol::claim_home(app.db(), MEASURE_INTERVAL.as_secs_f64()).await? {
        let bytes: u64 = jobs::run(&app, &RunnerOf::connected(user), false, Job::MeasureHome).await?;
        patrol::note_home(app.db(), user, (bytes >> 20).try_into().unwrap_or(i32::MAX)).await?;
    }
    Ok(())
}

//! The server's side of the runners: starting them, staying linked to them, and calling them.
//!
//! Every replica links to every runner that has live instances, and the first answer to a message counts.

mod asks;
pub mod connection;
mod ending;
mod launching;
mod link;
mod oversight;
mod reconcile;

use std::{
    collections::HashMap,
    convert::Infallible,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use agentwire_protocol::runner::{Call, remote::Dialed};
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use uuid::Uuid;

use self::{
    connection::{Connection, Dialer},
    launching::{POD_PATIENCE, launch},
};
pub use self::{
    ending::{end, vacant},
    launching::{Launch, Launcher, Placement, start_timeout},
    oversight::{apply_limits, status, try_crossings},
    reconcile::{reconcile, relink_all},
};
use crate::{
    app::App,
    authorize::{Owner, RunnerOf},
    error::{Code, Error, Result},
    store::{instances, users},
};

/// Between tries to link to a runner that is there but fails, or while the database is away.
const RELINK_DELAY: Duration = Duration::from_millis(500);
/// After failing for this long, a runner's instances show as `unreachable`.
const UNREACHABLE_AFTER: Duration = Duration::from_secs(10);

pub struct Runners {
    placement: Placement,
    dialer: Dialer,
    /// The socket to which calls of the API from pods are brought.
    relay: PathBuf,
    slots: Mutex<HashMap<Uuid, Slot>>,
    limiting: tokio::sync::Mutex<()>,
}

#[derive(Clone, Default)]
struct Slot {
    /// Whether the user's runner is linked. Linking holds the write lock.
    linked: Arc<RwLock<bool>>,
    /// Held by the one task that keeps trying to link.
    relinking: Arc<tokio::sync::Mutex<()>>,
}

/// A linked runner. While this is held, this replica makes no new link, which would end an instance that it is
/// still starting.
pub struct Ready {
    runner: RunnerOf,
    _linked: OwnedRwLockReadGuard<bool>,
}

impl Ready {
    pub fn runner(&self) -> RunnerOf {
        self.runner
    }

    pub async fn call<T: DeserializeOwned>(&self, app: &App, call: Call) -> Result<T> {
        Ok(open(app, self.runner, call).await?.0)
    }
}

impl Runners {
    pub fn new(placement: Placement, dialer: Dialer, relay: PathBuf) -> Self {
        Self { placement, dialer, relay, slots: Mutex::default(), limiting: Default::default() }
    }

    fn slot(&self, runner: RunnerOf) -> Slot {
        self.slots.lock().expect("nothing panics while it holds the map").entry(runner.owner_id()).or_default().clone()
    }
}

/// The owner's runner, started and linked if it was not.
pub async fn ready(app: &App, of: &impl Owner) -> Result<Ready> {
    // The time in the queue counts, or those behind a slow pod would each wait for it in turn.
    let (runner, until) = (RunnerOf::connected(of.owner_id()), Instant::now() + POD_PATIENCE);
    let slot = app.runners.slot(runner).linked;
    while let linked = slot.clone().read_owned().await
        && *linked
    {
        match keep_awake(app, runner).await {
            Ok(()) => return Ok(Ready { runner, _linked: linked }),
            Err(error) if Instant::now() >= until => return Err(error),
            // Its link is about to end.
            Err(_) => drop(linked),
        }
        tokio::time::sleep(RELINK_DELAY).await;
    }
    let app = app.clone();
    // In a task, so that a caller who hangs up does not leave a launch half done.
    tokio::spawn(async move {
        let mut linked = slot.write_owned().await;
        if !*linked {
            oversight::limit_if_running(&app, runner).await?;
        }
        if !*linked && !link(&app, runner).await? {
            check_enabled(&app, runner).await?;
            launch(&app, runner, until).await?;
            // Another replica may have offboarded them meanwhile, and found no runner to end.
            check_enabled(&app, runner).await?;
            if !link(&app, runner).await? {
                return Err(unavailable("it ended right after its start"));
            }
        }
        *linked = true;
        let ready = Ready { runner, _linked: linked.downgrade() };
        keep_awake(&app, runner).await.map(|()| ready)
    })
    .await?
}

/// A runner in a pod may be leaving for idleness at this moment. One that has answered stays for the calls that follow.
async fn keep_awake(app: &App, runner: RunnerOf) -> Result<()> {
    match app.runners.placement {
        Placement::Host(_) => Ok(()),
        Placement::Pods(_) => open::<()>(app, runner, Call::Stay).await.map(drop),
    }
}

async fn check_enabled(app: &App, runner: RunnerOf) -> Result<()> {
    match users::get(app.db(), runner.owner_id()).await?.disabled {
        true => Err(Error::new(Code::NotRunning, "Its owner was offboarded, so nothing of theirs runs.")),
        false => Ok(()),
    }
}

pub async fn call<T: DeserializeOwned>(app: &App, of: &impl Owner, call: Call) -> Result<T> {
    Ok(connect(app, of, call).await?.0)
}

/// For a call that goes on after its answer.
pub async fn connect<T: DeserializeOwned>(app: &App, of: &impl Owner, call: Call) -> Result<(T, Connection)> {
    let runner = ready(app, of).await?.runner;
    open(app, runner, call).await
}

/// For a caller who knows that the runner is linked.
pub async fn open<T: DeserializeOwned>(app: &App, runner: RunnerOf, call: Call) -> Result<(T, Connection)> {
    match app.runners.dialer.open(runner.owner_id(), call).await? {
        Dialed::Open(opened) => Ok(opened),
        Dialed::Absent(cause) => Err(unavailable(cause.as_deref().unwrap_or("it has ended"))),
    }
}

/// Returns false if there is no runner, and then none of its instances is live.
async fn link(app: &App, runner: RunnerOf) -> Result<bool> {
    let expected = instances::expected(app.db(), runner, app.database.replica.id).await?;
    let ((), connection) = match app.runners.dialer.open(runner.owner_id(), Call::Link).await? {
        Dialed::Open(opened) => opened,
        Dialed::Absent(cause) => {
            return instances::end_all_but(app.db(), &expected, &[], cause.as_deref()).await.map(|()| false);
        }
    };
    let link = link::Link::synced(app.clone(), runner, connection, expected).await?;
    let app = app.clone();
    tokio::spawn(async move {
        let Err(error) = tokio::select! {
            ended = app.fairness.beside(runner.owner_id(), link.run()) => ended,
            never = crate::projects::follow_branches(&app, runner) => Ok(never),
            never = accompany(&app, runner) => Ok(never),
        };
        tracing::info!(user = %runner.owner_id(), "the link to a runner ended: {error}");
        *app.runners.slot(runner).linked.write().await = false;
        relink(&app, runner);
    });
    Ok(true)
}

/// A pod reaches the API only through the servers that are linked to it.
async fn accompany(app: &App, runner: RunnerOf) -> Infallible {
    if let Some(pods) = app.runners.placement.pods() {
        // A server that is stopping leaves new calls to the other replicas.
        app.stopping.run_until_cancelled(pods.accompany(runner.owner_id(), app.runners.relay.clone())).await;
    }
    std::future::pending().await
}

/// Keeps trying until the runner is linked or known to be gone.
fn relink(app: &App, runner: RunnerOf) {
    let slot = app.runners.slot(runner);
    if slot.linked.try_read().is_ok_and(|linked| *linked) {
        return;
    }
    let (app, Ok(alone)) = (app.clone(), slot.relinking.try_lock_owned()) else { return };
    tokio::spawn(async move {
        let (_alone, since) = (alone, Instant::now());
        loop {
            let mut linked = slot.linked.write().await;
            if *linked {
                return;
            }
            let error = match link(&app, runner).await {
                Ok(found) => return *linked = found,
                Err(error) => error,
            };
            tracing::warn!(user = %runner.owner_id(), "cannot link to a runner: {error}");
            if error.code == Code::RunnerUnavailable && since.elapsed() >= UNREACHABLE_AFTER {
                // The next round tries again.
                instances::mark_unreachable(app.db(), runner, &error.detail).await.ok();
            }
            drop(linked);
            tokio::time::sleep(RELINK_DELAY).await;
        }
    });
}

pub fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::RunnerUnavailable, format!("Your runner is unavailable: {cause}."))
}

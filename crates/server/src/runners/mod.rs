//! The server's side of the runners: starting them, staying linked to them, and calling them.

mod asks;
pub mod connection;
mod ending;
mod link;
mod oversight;

use std::{
    collections::HashMap,
    fs,
    os::unix::net::UnixListener,
    sync::{Arc, Mutex},
    time::Duration,
};

use agentwire_protocol::{
    api::{Crossing, Resources},
    runner::Call,
};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};
use uuid::Uuid;

use self::connection::{Connection, Dialer};
pub use self::{
    ending::{end, vacant},
    oversight::{apply_limits, status, try_crossings},
};
use crate::{
    app::App,
    authorize::{Owner, RunnerOf},
    error::{Code, Error, Result},
    store::{instances, users},
};

/// Between tries to link to a runner that is there but fails, or while the database is away.
const RELINK_DELAY: Duration = Duration::from_millis(500);

/// Starts a user's runner inside that user's boundary.
pub trait Launcher: Send + Sync {
    fn launch(&self, launch: Launch) -> BoxFuture<'_, anyhow::Result<()>>;

    /// Holds a running user's processes to these limits. Called only where the boundary has cgroups.
    fn limit(&self, user_id: Uuid, user_number: u32, resources: Resources) -> BoxFuture<'_, anyhow::Result<()>>;

    /// Starts two throwaway users, and tries each way across the boundary.
    fn try_crossings(&self) -> BoxFuture<'_, anyhow::Result<Vec<Crossing>>>;
}

pub struct Launch {
    pub user_id: Uuid,
    pub user_number: u32,
    pub credential: String,
    pub listener: UnixListener,
}

pub struct Runners {
    launcher: Box<dyn Launcher>,
    dialer: Dialer,
    /// Whether each user's runner is linked. Linking holds the write lock.
    linked: Mutex<HashMap<Uuid, Arc<RwLock<bool>>>>,
    limiting: tokio::sync::Mutex<()>,
}

/// A linked runner. While this is held no new link is made, which would end an instance that is still being started.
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
    pub fn new(launcher: Box<dyn Launcher>, dialer: Dialer) -> Self {
        Self { launcher, dialer, linked: Mutex::default(), limiting: Default::default() }
    }

    fn slot(&self, runner: RunnerOf) -> Arc<RwLock<bool>> {
        self.linked.lock().expect("nothing panics while it holds the map").entry(runner.owner_id()).or_default().clone()
    }
}

/// The owner's runner, started and linked if it was not.
pub async fn ready(app: &App, of: &impl Owner) -> Result<Ready> {
    let runner = RunnerOf::connected(of.owner_id());
    let slot = app.runners.slot(runner);
    let linked = slot.clone().read_owned().await;
    if *linked {
        return Ok(Ready { runner, _linked: linked });
    }
    drop(linked);
    let app = app.clone();
    // In a task, so that a caller who hangs up does not leave a launch half done.
    tokio::spawn(async move {
        let mut linked = slot.write_owned().await;
        if !*linked && !link(&app, runner).await? {
            if users::get(app.db(), runner.owner_id()).await?.disabled {
                return Err(Error::new(Code::NotRunning, "Its owner was offboarded, so nothing of theirs runs."));
            }
            launch(&app, runner).await?;
            if !link(&app, runner).await? {
                return Err(unavailable("it ended right after its start"));
            }
        }
        *linked = true;
        Ok(Ready { runner, _linked: linked.downgrade() })
    })
    .await?
}

pub async fn call<T: DeserializeOwned>(app: &App, of: &impl Owner, call: Call) -> Result<T> {
    Ok(connect(app, of, call).await?.0)
}

/// For a call that goes on after its answer.
pub async fn connect<T: DeserializeOwned>(app: &App, of: &impl Owner, call: Call) -> Result<(T, Connection)> {
    let runner = ready(app, of).await?.runner;
    open(app, runner, call).await
}

/// Links to the runners that outlived the last server.
pub async fn relink_all(app: &App) -> Result<()> {
    for owner in instances::owners_of_live(app.db()).await? {
        tokio::spawn(relink(app.clone(), RunnerOf::connected(owner)));
    }
    Ok(())
}

/// For a caller who knows that the runner is linked.
pub async fn open<T: DeserializeOwned>(app: &App, runner: RunnerOf, call: Call) -> Result<(T, Connection)> {
    app.runners.dialer.open(runner.owner_id(), call).await?.ok_or_else(|| unavailable("it has ended"))
}

/// Returns false if there is no runner, and then none of its instances is live.
async fn link(app: &App, runner: RunnerOf) -> Result<bool> {
    let Some(((), connection)) = app.runners.dialer.open(runner.owner_id(), Call::Link).await? else {
        instances::end_all_but(app.db(), runner, &[]).await?;
        return Ok(false);
    };
    let link = link::Link::synced(app.clone(), runner, connection).await?;
    let app = app.clone();
    tokio::spawn(async move {
        let Err(error) = tokio::select! {
            ended = link.run() => ended,
            never = crate::projects::follow_branches(&app, runner) => Ok(never),
        };
        tracing::info!(user = %runner.owner_id(), "the link to a runner ended: {error}");
        *app.runners.slot(runner).write().await = false;
        relink(app, runner).await;
    });
    Ok(true)
}

/// Tries until the runner is linked or known to be gone. Boxed, because a link that ends comes back here.
fn relink(app: App, runner: RunnerOf) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        loop {
            let mut linked = app.runners.slot(runner).write_owned().await;
            if *linked {
                return;
            }
            match link(&app, runner).await {
                Ok(found) => return *linked = found,
                Err(error) => tracing::warn!(user = %runner.owner_id(), "cannot link to a runner: {error}"),
            }
            drop(linked);
            tokio::time::sleep(RELINK_DELAY).await;
        }
    })
}

async fn launch(app: &App, runner: RunnerOf) -> Result<()> {
    // The accounts may have been made while there still was a sandbox.
    if !app.boundary.separates_users() && users::count(app.db()).await? > 1 {
        return Err(app.one_account_only());
    }
    let (user_id, dialer) = (runner.owner_id(), &app.runners.dialer);
    let user_number = users::number(app.db(), &runner).await?.unsigned_abs();
    let socket = dialer.socket(user_id);
    // A dead runner's socket stays behind. If it can't be removed, binding says so.
    fs::remove_file(&socket).ok();
    let listener = UnixListener::bind(&socket).map_err(Error::internal)?;
    let launch = Launch { user_id, user_number, credential: dialer.credential(user_id), listener };
    app.runners.launcher.launch(launch).await.map_err(|error| unavailable(format_args!("{error:#}")))?;
    let limited = oversight::limit(app, runner).await;
    if limited.is_err() {
        // Otherwise the next call would find it, and use it without limits.
        dialer.open::<()>(user_id, Call::Shutdown).await?;
    }
    limited
}

pub fn unavailable(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::RunnerUnavailable, format!("Your runner is unavailable: {cause}."))
}

//! Starting a runner: on this host, or as a pod.

use std::{
    os::unix::net::UnixListener,
    sync::Arc,
    time::{Duration, Instant},
};

use agentwire_protocol::{
    api::{Crossing, Resources},
    runner::{
        Call,
        remote::{PodLaunch, Pods},
    },
};
use futures_util::future::BoxFuture;
use uuid::Uuid;

use super::{oversight, unavailable};
use crate::{
    app::App,
    authorize::{Owner, RunnerOf},
    error::{Code, Error, Result},
    store::users,
};

/// How long a call waits for a pod. A proxy in front gives up after 30 or 60 s.
pub const POD_PATIENCE: Duration = Duration::from_secs(20);

/// Where runners run.
pub enum Placement {
    Host(Box<dyn Launcher>),
    Pods(Arc<dyn Pods>),
}

impl Placement {
    pub(crate) fn pods(&self) -> Option<&Arc<dyn Pods>> {
        match self {
            Self::Host(_) => None,
            Self::Pods(pods) => Some(pods),
        }
    }
}

/// Starts a user's runner inside that user's boundary on this host.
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

/// How long an instance waits for its owner's pod.
pub fn start_timeout(app: &App) -> Duration {
    app.runners.placement.pods().map_or(Duration::ZERO, |pods| pods.start_timeout())
}

/// If several replicas launch at once, one runner comes of it. A pod is waited for `until` then.
pub(super) async fn launch(app: &App, runner: RunnerOf, until: Instant) -> Result<()> {
    // The accounts may have been made while there still was a sandbox.
    if !app.boundary.separates_users() && users::count(app.db()).await? > 1 {
        return Err(app.one_account_only());
    }
    let (user, dialer) = (runner.owner_id(), &app.runners.dialer);
    let credential = dialer.credential(user);
    let launcher = match &app.runners.placement {
        Placement::Host(launcher) => launcher,
        Placement::Pods(pods) => {
            let launch = PodLaunch { user, credential, resources: oversight::resources(app, runner).await?, until };
            let Some(why) = pods.launch(launch).await.map_err(unavailable)? else { return Ok(()) };
            return Err(Error::new(Code::RunnerPending, format!("Your runner has not started yet: {why}.")));
        }
    };
    let user_number = users::number(app.db(), &runner).await?.unsigned_abs();
    let Some(listener) = dialer.bind(user).await.map_err(Error::internal)? else { return Ok(()) };
    let launched = launcher.launch(Launch { user_id: user, user_number, credential, listener }).await;
    launched.map_err(|error| unavailable(format_args!("{error:#}")))?;
    let limited = oversight::limit(app, runner).await;
    if limited.is_err() {
        // Otherwise the next call would find it, and use it without limits.
        dialer.open::<()>(user, Call::Shutdown).await?;
    }
    limited
}

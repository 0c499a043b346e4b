//! Runners as Kubernetes pods: one pod and one volume for each user.
//!
//! ```text
//! server ── mutual TLS ── `agentwire pod` ── runner ── PTY ── reaper ── agent
//! ```
//!
//! Every connection starts at a server. A pod holds nothing that opens another pod, the API or the database.

mod checkup;
mod cluster;
mod dial;
mod init;
mod manifests;
mod relay;
mod settings;
mod standing;
mod tls;
mod trial;

use std::{convert::Infallible, path::PathBuf, pin::Pin, time::Duration};

use agentwire_protocol::{
    api::{Crossing, Resources},
    runner::remote::{Attempt, Dialed, PodLaunch, Pods},
};
use uuid::Uuid;

pub use crate::{checkup::boundary, cluster::Cluster, init::pod_main, settings::Settings};

fn attempt<'a, T>(work: impl Future<Output = anyhow::Result<T>> + Send + 'a) -> Attempt<'a, T> {
    Box::pin(async { work.await.map_err(|error| format!("{error:#}")) })
}

impl Pods for Cluster {
    fn place(&self) -> String {
        format!("{}/{}", self.namespace, self.settings.name)
    }

    fn start_timeout(&self) -> Duration {
        Duration::from_secs(self.settings.start_seconds.into())
    }

    fn dial(&self, user: Uuid) -> Attempt<'_, Dialed> {
        attempt(self.reach(user))
    }

    fn launch(&self, launch: PodLaunch) -> Attempt<'_, Option<String>> {
        attempt(async move { self.bring_up(&launch).await })
    }

    fn accompany(&self, user: Uuid, api: PathBuf) -> Pin<Box<dyn Future<Output = Infallible> + Send + '_>> {
        Box::pin(self.relay(user, api))
    }

    fn users(&self) -> Attempt<'_, Vec<Uuid>> {
        attempt(self.running_users())
    }

    fn limit(&self, user: Uuid, resources: Resources) -> Attempt<'_, ()> {
        attempt(self.resize(user, resources))
    }

    fn remove(&self, user: Uuid) -> Attempt<'_, ()> {
        attempt(self.delete_pod(user))
    }

    fn remove_volume(&self, user: Uuid) -> Attempt<'_, ()> {
        attempt(self.delete_claim(user))
    }

    fn tidy(&self) -> Attempt<'_, ()> {
        attempt(self.sweep())
    }

    fn try_crossings(&self) -> Attempt<'_, Vec<Crossing>> {
        attempt(self.trial())
    }
}

//! What a server needs of runners that live in pods. Any number of replicas may call all of it at once.

use std::{
    convert::Infallible,
    path::PathBuf,
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};
use uuid::Uuid;

use crate::api::{Crossing, Resources};

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + Sync {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send + Sync> Stream for S {}

/// A connection on which both ends have proved who they are.
pub type Remote = Box<dyn Stream>;

/// A failure is its cause, fit to show.
pub type Attempt<'a, T> = BoxFuture<'a, Result<T, String>>;

pub enum Dialed<S = Remote> {
    Open(S),
    /// It is certain that none of the user's instances runs. With the cause, if a runner ended badly.
    Absent(Option<String>),
}

pub struct PodLaunch {
    pub user: Uuid,
    pub credential: String,
    pub resources: Resources,
    /// When to stop waiting. The pod goes on starting.
    pub until: Instant,
}

pub trait Pods: Send + Sync {
    /// The same for all replicas that share these pods.
    fn place(&self) -> String;

    /// How long a pod may take to start before it is given up.
    fn start_timeout(&self) -> Duration;

    fn dial(&self, user: Uuid) -> Attempt<'_, Dialed>;

    /// Nothing once the runner listens. Otherwise, why it does not yet.
    fn launch(&self, launch: PodLaunch) -> Attempt<'_, Option<String>>;

    /// For as long as a runner is linked: carries its instances' calls of the API to the Unix socket at `api`.
    fn accompany(&self, user: Uuid, api: PathBuf) -> BoxFuture<'_, Infallible>;

    /// Whose pods run.
    fn users(&self) -> Attempt<'_, Vec<Uuid>>;

    fn limit(&self, user: Uuid, resources: Resources) -> Attempt<'_, ()>;

    /// Deletes the pod, whatever its state. The volume stays.
    fn remove(&self, user: Uuid) -> Attempt<'_, ()>;

    fn remove_volume(&self, user: Uuid) -> Attempt<'_, ()>;

    /// Deletes the pods that have ended, and those that never started.
    fn tidy(&self) -> Attempt<'_, ()>;

    fn try_crossings(&self) -> Attempt<'_, Vec<Crossing>>;
}

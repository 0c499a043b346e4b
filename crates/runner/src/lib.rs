//! The long-lived process inside one user's boundary. It obeys the server alone, and outlives it.
//!
//! [`Local`] is the same machinery for one agent on a person's own machine, and needs nothing of Linux.

mod agent_files;
#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod erase;
mod files;
#[cfg(target_os = "linux")]
mod forward;
mod gate;
#[cfg(target_os = "linux")]
mod git;
mod home;
#[cfg(target_os = "linux")]
mod hosted;
mod instance;
mod journal;
#[cfg(target_os = "linux")]
mod leaving;
mod local;
mod machine;
mod outbox;
mod probes;
mod safety;
mod sign_in;
mod store;

use std::{
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicBool},
};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

#[cfg(target_os = "linux")]
pub use crate::hosted::main;
pub use crate::{
    files::{if_present, replace as replace_file},
    gate::{baked::bake, hook_command},
    local::{Local, is_alive},
    safety::survey,
};
use crate::{
    gate::GateFiles, home::Home, instance::Instances, journal::Journals, machine::Machine, outbox::Outbox,
    probes::Prober, store::Store,
};

struct Runner {
    machine: Box<dyn Machine>,
    home: Home,
    gate_files: GateFiles,
    store: Store,
    journals: Journals,
    outbox: Outbox,
    prober: Prober,
    instances: Instances,
    #[cfg(target_os = "linux")]
    git_jobs: git::GitJobs,
    safety: safety::Safety,
    started_at: agentwire_protocol::api::Timestamp,
    #[cfg(target_os = "linux")]
    activity: leaving::Activity,
    /// It is ending on a signal, which no user asked for.
    is_terminated: AtomicBool,
    exit: CancellationToken,
}

impl Runner {
    fn new(
        machine: impl Machine + 'static,
        home: Home,
        gate_files: GateFiles,
        state_dir: &Path,
    ) -> anyhow::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            machine: Box::new(machine),
            journals: Journals::open(state_dir, home.clone()).context("cannot open the journals")?,
            home,
            store: Store::open(state_dir).context("cannot open the state directory")?,
            gate_files,
            outbox: Outbox::default(),
            prober: Prober::default(),
            instances: Instances::default(),
            #[cfg(target_os = "linux")]
            git_jobs: Default::default(),
            safety: Default::default(),
            started_at: chrono::Utc::now(),
            #[cfg(target_os = "linux")]
            activity: Default::default(),
            is_terminated: AtomicBool::new(false),
            exit: CancellationToken::new(),
        }))
    }
}

/// A panic in one task must not take every other instance with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The next connection. Failures, such as running out of descriptors, pass.
async fn accept(listener: &tokio::net::UnixListener) -> tokio::net::UnixStream {
    /// Keeps a lasting failure from spinning.
    const PAUSE: std::time::Duration = std::time::Duration::from_millis(100);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) => tracing::warn!(%error, "cannot accept a connection"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

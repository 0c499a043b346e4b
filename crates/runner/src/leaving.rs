//! A runner ends when it is told to and, in a pod, when nobody has needed it for a while.
//!
//! Only the runner sees every replica's calls, so it judges idleness itself.

use std::{future::pending, sync::atomic::Ordering, time::Duration};

use tokio::{
    signal::unix::Signal,
    sync::watch,
    time::{sleep, timeout},
};

use crate::Runner;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// Servers learn of a new pod through its node, which takes a while.
const FIRST_CALL_PATIENCE: Duration = Duration::from_secs(60);

/// Knows whether a call is under way, or has come since the last look.
#[derive(Default)]
pub struct Activity(watch::Sender<bool>);

impl Activity {
    /// The call lasts until this is dropped.
    pub fn begin(&self) -> impl Sized + use<> {
        self.0.send_replace(true);
        self.0.subscribe()
    }

    fn look(&self) -> bool {
        self.0.send_replace(false) || !self.0.is_closed()
    }
}

impl Runner {
    pub(crate) async fn leave_when_due(&self, mut terminate: Signal, idle_seconds: Option<u32>) {
        tokio::select! {
            _ = terminate.recv() => self.is_terminated.store(true, Ordering::Relaxed),
            () = self.idle_for(idle_seconds) => tracing::info!("the runner is idle, and ends"),
        }
        self.instances.close().await;
        self.exit.cancel();
    }

    async fn idle_for(&self, seconds: Option<u32>) {
        let Some(seconds) = seconds else { return pending().await };
        let _ = timeout(FIRST_CALL_PATIENCE, self.activity.0.subscribe().wait_for(|&called| called)).await;
        let mut idle = 0;
        while idle < seconds {
            sleep(LOOK_INTERVAL).await;
            idle = if self.activity.look() || self.instances.count() > 0 { 0 } else { idle + 1 };
        }
    }
}

//! Stopping so that no caller loses anything.
//!
//! First only readiness fails, until load balancers have noticed. Then the port closes, sockets are told to connect
//! again, waits answer 202, and the other requests finish.

use std::time::Duration;

use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::app::App;

#[derive(Default)]
pub struct Drain {
    begun: CancellationToken,
    /// The HTTP server forgets a connection once it is a WebSocket, and would not wait for its close frame.
    pub sockets: TaskTracker,
}

/// What has asked the server to stop.
pub enum Stop {
    /// A supervisor, perhaps behind a load balancer.
    Announced,
    /// Someone who waits for it, so there is no delay.
    Prompt,
}

impl Drain {
    pub fn has_begun(&self) -> bool {
        self.begun.is_cancelled()
    }
}

/// Cancels `app.stopping` when the time has come, and returns when no more can be given to what is unfinished. Each
/// further request to stop cuts a step short.
pub async fn run(app: &App, mut stop: impl AsyncFnMut() -> Stop) {
    let delay = match stop().await {
        Stop::Announced => app.settings.drain_delay,
        Stop::Prompt => Duration::ZERO,
    };
    app.drain.begun.cancel();
    tracing::info!(delay_seconds = delay.as_secs(), "stopping: no longer ready");
    tokio::time::timeout(delay, stop()).await.ok();
    app.stopping.cancel();
    tokio::time::timeout(app.settings.drain_timeout, stop()).await.ok();
    tracing::warn!("stopping: requests that have not finished are cut off");
}

/// Returns when each socket has sent its close frame. No more are opened by then.
pub async fn sockets_closed(app: &App) {
    app.drain.sockets.close();
    app.drain.sockets.wait().await;
}

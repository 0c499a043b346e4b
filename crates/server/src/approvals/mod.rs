//! The life of a permission request, whether a gate or the API raised it.

mod deciding;
mod file_change;
mod mask;
mod patterns;
mod policy;
mod questions;
mod raising;
pub mod shell_prompts;

use std::time::Duration;

use agentwire_protocol::api::{PermissionRequest, RequestStatus};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

pub use self::{
    deciding::decide,
    mask::Mask,
    policy::{Policies, Policy, context},
    raising::{FromElsewhere, Raised, draft, raise, raise_once},
};
use crate::{
    app::App,
    authorize::Owner,
    error::{Code, Error, Result},
    store::permissions,
};

/// The longest that an agent's hook was set up to wait.
pub const MAX_TIMEOUT_SECONDS: u32 = 86_400;
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// A burst of new requests costs one look at the deadlines, not one each.
const EXPIRY_PAUSE: Duration = Duration::from_millis(20);

/// Waits until the request is settled, through any database outage. It holds no connection meanwhile.
pub async fn outcome(app: &App, of: &impl Owner, id: Uuid) -> Result<PermissionRequest> {
    let mut watch = app.hub.watch(id);
    loop {
        match permissions::find(app.db(), of, id).await {
            Ok(Some(request)) if request.status != RequestStatus::Pending => return Ok(request),
            Ok(Some(_)) => {}
            Ok(None) => return Err(Error::not_found("permission request")),
            Err(error) if error.code == Code::DatabaseUnavailable => {
                sleep(RETRY_DELAY).await;
                continue;
            }
            Err(error) => return Err(error),
        }
        watch.changed().await;
    }
}

/// Expires each request at its deadline, and sleeps while none is pending.
pub async fn expire_requests(app: &App) -> ! {
    loop {
        let next = async {
            let seconds = permissions::seconds_to_next_deadline(app.db()).await?;
            if seconds.is_some_and(|seconds| seconds <= 0.0) {
                permissions::expire_overdue(app.db()).await?;
            }
            Ok::<_, Error>(seconds.map_or(Duration::MAX, |seconds| Duration::from_secs_f64(seconds.max(0.0))))
        };
        let time_left = next.await.unwrap_or_else(|error| {
            tracing::warn!("cannot expire requests: {error}");
            RETRY_DELAY
        });
        timeout(time_left, app.hub.deadlines.notified()).await.unwrap_or_default();
        sleep(EXPIRY_PAUSE).await;
    }
}

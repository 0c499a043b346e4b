//! The life of a permission request, whether a gate or the API raised it.

use std::{path::Path, time::Duration};

use agentwire_policy::Context;
use agentwire_protocol::{
    api::{Effect, Mode, PermissionRequest, RequestKind, RequestSource, RequestStatus, Timestamp},
    tool::{ToolCall, is_tool_name},
};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{
    app::App,
    authorize::Owner,
    error::{Code, Error, Result},
    store::{
        instances::InstanceRow,
        permissions::{self, Draft},
    },
};

/// The longest that an agent's hook was set up to wait.
pub const MAX_TIMEOUT_SECONDS: u32 = 86_400;
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// A burst of new requests costs one look at the deadlines, not one each.
const EXPIRY_PAUSE: Duration = Duration::from_millis(20);

/// A new request, with policy's ruling on it.
pub fn draft<'a>(
    id: Uuid,
    instance: Option<&InstanceRow>,
    source: RequestSource,
    call: &'a ToolCall,
    expires_at: Timestamp,
) -> Draft<'a> {
    let kind = match call.operation.as_str() {
        "AskUserQuestion" => RequestKind::Question,
        "ExitPlanMode" => RequestKind::Plan,
        operation if is_tool_name(operation) => RequestKind::Tool,
        _ => RequestKind::Custom,
    };
    let worktree = instance.map(|instance| Path::new(&instance.path));
    let context = Context { mode: Mode::Prompted, worktree, tools: &Default::default() };
    let allowed = agentwire_policy::decide(call, &context, &[]).decision == Effect::Allow;
    let granted_by_rule = allowed.then_some("read-in-worktree");
    Draft { id, instance: instance.map(|instance| instance.id), kind, source, call, granted_by_rule, expires_at }
}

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

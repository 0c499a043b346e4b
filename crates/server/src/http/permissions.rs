//! Asking for permission, and deciding.

use agentwire_protocol::{
    api::{Decision, NewPermissionRequest, Page, PermissionRequest, RequestSource, RequestStatus},
    tool::ToolCall,
};
use axum::{
    extract::{DefaultBodyLimit, State},
    http::StatusCode,
};
use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Creating, Idempotency, Json, Paging, Query},
    waiting,
};
use crate::{
    app::App,
    approvals::{self, MAX_TIMEOUT_SECONDS, Raised},
    authorize::{Ask, Authorized, Decide, ListRequests, OnRequest, ReadRequest, Right},
    error::Result,
    store::permissions::{self, Filter},
    validate::{self, MAX_NAME_CHARS},
};

/// Holds a 5 MB file write after JSON escaping.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;
const DEFAULT_TIMEOUT_SECONDS: u32 = 30;
/// It is a card's title. Anything longer belongs in `details`.
pub const MAX_OPERATION_CHARS: usize = 500;

type Outcome = (StatusCode, Json<PermissionRequest>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(request_permission))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .routes(routes!(list_permission_requests))
        .routes(routes!(get_permission_request))
        .routes(routes!(decide_permission_request))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Wait {
    /// Seconds that the call waits for the outcome. It bounds the call, not the request.
    #[param(maximum = 86_400)]
    wait: Option<u32>,
}

impl Wait {
    fn seconds(&self, default: u32) -> Result<u32> {
        self.wait.map_or(Ok(default), |wait| validate::number("wait", wait, 0..=MAX_TIMEOUT_SECONDS))
    }
}

/// Ask for permission, and wait for the outcome
///
/// Go ahead only if `granted` is true. Without `wait`, the call lasts until the request is settled or expires.
#[utoipa::path(post, path = "/api/permissions/request", tag = "permissions", params(Wait, Idempotency),
    request_body = NewPermissionRequest, responses(
        (status = 200, description = "Settled", body = PermissionRequest),
        (status = 202, description = "Still pending", body = PermissionRequest)))]
async fn request_permission(
    State(app): State<App>,
    by: Authorized<Ask>,
    Query(wait): Query<Wait>,
    Creating(new, idempotency): Creating<NewPermissionRequest>,
) -> Result<Outcome> {
    let seconds = wait.seconds(u32::MAX)?;
    let timeout = validate::number("timeout", new.timeout.unwrap_or(DEFAULT_TIMEOUT_SECONDS), 1..=MAX_TIMEOUT_SECONDS)?;
    let operation = validate::line("operation", &new.operation, MAX_OPERATION_CHARS)?.to_owned();
    let instance = match (&new.session, by.confined_to()) {
        (Some(session), _) => {
            Some(by.clone().session(&app, validate::line("session", session, MAX_NAME_CHARS)?).await?)
        }
        (None, Some(own)) => Some(by.clone().instance(&app, own).await?),
        (None, None) => None,
    };
    let cwd = instance.as_ref().map(|on| on.row().path.clone().into());
    // Only a runner can resolve paths, so no path that a caller names is allowed without a person.
    let call = ToolCall { operation, details: new.details, cwd, resolved_paths: None, surroundings: None };
    let raised = Raised {
        id: Uuid::now_v7(),
        instance: instance.as_ref().map(|on| on.row()),
        source: RequestSource::Api,
        call: &call,
        expires_at: Utc::now() + TimeDelta::seconds(timeout.into()),
        address: by.caller().address(),
        external: None,
    };
    let id = approvals::raise(&app, &by, raised, idempotency.attempt(&by).as_ref()).await?;
    let id = id.ok_or_else(permissions::instance_ended)?;
    // A waiter may stay for a day, and must not hold the input meanwhile.
    drop((call, instance));
    match by.clone().request(&app, id).await?.into_request() {
        request if request.status != RequestStatus::Pending => return Ok((StatusCode::OK, Json(request))),
        _ => {}
    }
    outcome(&app, &by, id, seconds).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    status: Option<RequestStatus>,
    instance_id: Option<Uuid>,
}

/// The caller's permission requests, newest first
///
/// With them come those of shared instances and service accounts that waited for a person. An admin also gets those that a team rule keeps their owners from approving. A token needs the scope `admin` for that.
#[utoipa::path(get, path = "/api/permissions", tag = "permissions", params(ListQuery, Paging),
    responses((status = 200, description = "One page", body = Page<PermissionRequest>)))]
async fn list_permission_requests(
    State(app): State<App>,
    by: Authorized<ListRequests>,
    Query(query): Query<ListQuery>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PermissionRequest>>> {
    let filter = Filter { status: query.status, instance: query.instance_id };
    permissions::list(app.db(), &by, &filter, paging.window()?).await.map(Json)
}

/// One permission request
#[utoipa::path(get, path = "/api/permissions/{id}", tag = "permissions", params(("id" = Uuid, Path), Wait), responses(
    (status = 200, description = "The request. With `wait`, it is settled", body = PermissionRequest),
    (status = 202, description = "Still pending after `wait`", body = PermissionRequest)))]
async fn get_permission_request(
    State(app): State<App>,
    on: OnRequest<ReadRequest>,
    Query(wait): Query<Wait>,
) -> Result<Outcome> {
    if wait.wait.is_none() {
        return Ok((StatusCode::OK, Json(on.into_request())));
    }
    let (by, id) = (on.by().clone(), on.into_request().id);
    outcome(&app, &by, id, wait.seconds(0)?).await
}

/// Allow or deny a request
///
/// The first decision wins. A later one gets 409 `already_settled`, with the standing outcome in `request`.
#[utoipa::path(post, path = "/api/permissions/{id}/decision", tag = "permissions", params(("id" = Uuid, Path)),
    request_body = Decision, responses((status = 200, description = "Settled by this call", body = PermissionRequest)))]
async fn decide_permission_request(
    State(app): State<App>,
    on: OnRequest<Decide>,
    Json(decision): Json<Decision>,
) -> Result<Json<PermissionRequest>> {
    approvals::decide(&app, &on, &decision).await.map(Json)
}

async fn outcome<R: Right>(app: &App, by: &Authorized<R>, id: Uuid, seconds: u32) -> Result<Outcome> {
    let request = match waiting::at_most(app, by.caller(), seconds, approvals::outcome(app, by, id)).await? {
        Some(request) => request,
        None => by.clone().request(app, id).await?.into_request(),
    };
    Ok((waiting::status(request.status != RequestStatus::Pending), Json(request)))
}

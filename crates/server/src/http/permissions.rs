//! Asking for permission, and deciding.

use agentwire_protocol::{
    api::{Choice, Decision, NewPermissionRequest, Page, PermissionRequest, RequestSource, RequestStatus},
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
    approvals::{self, MAX_TIMEOUT_SECONDS},
    authorize::{Ask, Authorized, Decide, ListRequests, OnRequest, ReadRequest, Right},
    error::{Code, Error, Extra, Result},
    store::permissions::{self, Filter},
    validate::{self, MAX_NAME_CHARS},
};

/// Holds a 5 MB file write after JSON escaping.
const MAX_REQUEST_BYTES: usize = 16 << 20;
const DEFAULT_TIMEOUT_SECONDS: u32 = 30;
/// It is a card's title. Anything longer belongs in `details`.
const MAX_OPERATION_CHARS: usize = 500;
/// A few paragraphs for the model.
const MAX_REASON_BYTES: usize = 8 << 10;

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
    // Only a runner can resolve paths, so no path that a caller names is allowed without a person.
    let call = ToolCall { operation, details: new.details, cwd: None, resolved_paths: None, surroundings: None };
    let expires_at = Utc::now() + TimeDelta::seconds(timeout.into());
    let draft =
        approvals::draft(Uuid::now_v7(), instance.as_ref().map(|on| on.row()), RequestSource::Api, &call, expires_at);
    let id = permissions::create_once(app.db(), &by, idempotency.attempt(&by).as_ref(), &draft).await?;
    // A waiter may stay for a day, and must not hold the input meanwhile.
    drop(call);
    outcome(&app, &by, id, seconds).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    status: Option<RequestStatus>,
    instance_id: Option<Uuid>,
}

/// The caller's permission requests, newest first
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
    let reason = decision.reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
    reason.map(|reason| validate::text("reason", reason, MAX_REASON_BYTES)).transpose()?;
    let status = match decision.decision {
        Choice::Allow => RequestStatus::Granted,
        Choice::Deny => RequestStatus::Denied,
    };
    let won = permissions::decide(app.db(), &on, status, reason).await?;
    // A request that is just past its deadline is about to be expired.
    let request = approvals::outcome(&app, on.by(), on.request().id).await?;
    if won {
        return Ok(Json(request));
    }
    let by = request.decided_by.as_ref().map(|person| format!(" by {}", person.name)).unwrap_or_default();
    let detail = format!("This request was already settled: {}{by}.", request.status);
    Err(Error::new(Code::AlreadySettled, detail).with(Extra::StandingOutcome(Box::new(request))))
}

async fn outcome<R: Right>(app: &App, by: &Authorized<R>, id: Uuid, seconds: u32) -> Result<Outcome> {
    let request = match waiting::at_most(app, by.caller(), seconds, approvals::outcome(app, by, id)).await? {
        Some(request) => request,
        None => by.clone().request(app, id).await?.into_request(),
    };
    Ok((waiting::status(request.status != RequestStatus::Pending), Json(request)))
}

//! Webhooks. Only a login manages them, so a token cannot outlive itself by leaving one behind.

use agentwire_protocol::api::{
    DeliveryRecord, DeliveryStatus, NewWebhook, Page, Webhook, WebhookChange, WebhookEvent, WebhookWithSecret,
};
use axum::{extract::State, http::StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Creating, Idempotency, Json, Paging, Path, Query},
    notifications::{Attempted, attempted},
};
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::{Error, Result},
    store::{
        delivery_log,
        webhooks::{self, Change, Stored},
    },
    validate::{self, MAX_NAME_CHARS},
};

const ALL_EVENTS: [WebhookEvent; 4] = [
    WebhookEvent::InstanceUpdated,
    WebhookEvent::InstanceDeleted,
    WebhookEvent::PermissionRequested,
    WebhookEvent::PermissionSettled,
];

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_webhooks, create_webhook))
        .routes(routes!(change_webhook, remove_webhook))
        .routes(routes!(replace_webhook_secret))
        .routes(routes!(test_webhook))
        .routes(routes!(list_deliveries))
        .routes(routes!(retry_delivery))
}

/// The caller's webhooks, newest first
#[utoipa::path(get, path = "/api/webhooks", tag = "webhooks", params(Paging),
    responses((status = 200, description = "One page", body = Page<Webhook>)))]
async fn list_webhooks(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Webhook>>> {
    webhooks::list(app.db(), &app.keys, &by, &paging.window()?).await.map(Json)
}

/// Create a webhook
///
/// Each event is POSTed as an `Event` of `/api/events`, with the headers of Standard Webhooks.
#[utoipa::path(post, path = "/api/webhooks", tag = "webhooks", params(Idempotency), request_body = NewWebhook,
    responses((status = 201, description = "Created", body = WebhookWithSecret)))]
async fn create_webhook(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Creating(new, idempotency): Creating<NewWebhook>,
) -> Result<(StatusCode, Json<WebhookWithSecret>)> {
    let events = events(new.events.as_deref().unwrap_or(&ALL_EVENTS))?;
    let url = app.couriers.outbound.accept("url", &new.url).await?;
    let name = name(new.name.as_deref())?.or(url.host_str()).unwrap_or_default();
    let attempt = idempotency.attempt(&by);
    let stored = webhooks::create(app.db(), &app.keys, &by, attempt.as_ref(), (&url, name, &events)).await?;
    Ok((StatusCode::CREATED, with_secret(stored)?))
}

/// Change, pause or resume a webhook
#[utoipa::path(patch, path = "/api/webhooks/{id}", tag = "webhooks", params(("id" = Uuid, Path)),
    request_body = WebhookChange, responses((status = 200, description = "Changed", body = Webhook)))]
async fn change_webhook(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
    Json(wanted): Json<WebhookChange>,
) -> Result<Json<Webhook>> {
    let url = match &wanted.url {
        Some(url) => Some(app.couriers.outbound.accept("url", url).await?),
        None => None,
    };
    let (name, events) = (name(wanted.name.as_deref())?, wanted.events.as_deref().map(events).transpose()?);
    let change = Change { url, name, events, paused: wanted.paused, new_secret: false };
    Ok(Json(webhooks::change(app.db(), &app.keys, &by, id, change).await?.webhook))
}

/// Remove a webhook
#[utoipa::path(delete, path = "/api/webhooks/{id}", tag = "webhooks", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Removed, with its queue and its log")))]
async fn remove_webhook(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    webhooks::remove(app.db(), &by, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Replace a webhook's secret
///
/// For the next 24 hours, each message is signed with the one before it too.
#[utoipa::path(post, path = "/api/webhooks/{id}/secret", tag = "webhooks", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Replaced", body = WebhookWithSecret)))]
async fn replace_webhook_secret(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<Json<WebhookWithSecret>> {
    let change = Change { new_secret: true, ..Change::default() };
    with_secret(webhooks::change(app.db(), &app.keys, &by, id, change).await?)
}

/// Send a `heartbeat` event to a webhook
#[utoipa::path(post, path = "/api/webhooks/{id}/test", tag = "webhooks", params(("id" = Uuid, Path)), responses(
    (status = 200, description = "How its one attempt went", body = DeliveryRecord),
    (status = 202, description = "It is still queued", body = DeliveryRecord)))]
async fn test_webhook(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<Attempted> {
    webhooks::get(app.db(), &app.keys, &by, id).await?;
    attempted(&app, &by, delivery_log::queue_test(app.db(), &by, id).await?, None).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LogQuery {
    status: Option<DeliveryStatus>,
}

/// A webhook's deliveries of the last seven days, newest first
#[utoipa::path(get, path = "/api/webhooks/{id}/deliveries", tag = "webhooks", params(("id" = Uuid, Path), LogQuery, Paging),
    responses((status = 200, description = "One page", body = Page<DeliveryRecord>)))]
async fn list_deliveries(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
    Query(query): Query<LogQuery>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DeliveryRecord>>> {
    webhooks::get(app.db(), &app.keys, &by, id).await?;
    delivery_log::list(app.db(), &by, id, query.status, &paging.window()?).await.map(Json)
}

/// Send a webhook's delivery again, now
#[utoipa::path(post, path = "/api/deliveries/{id}/retry", tag = "webhooks", params(("id" = Uuid, Path)), responses(
    (status = 200, description = "How the attempt went", body = DeliveryRecord),
    (status = 202, description = "It is still queued", body = DeliveryRecord)))]
async fn retry_delivery(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<Attempted> {
    attempted(&app, &by, id, delivery_log::queue_again(app.db(), &by, id).await?).await
}

fn name(name: Option<&str>) -> Result<Option<&str>> {
    name.map(|name| validate::line("name", name, MAX_NAME_CHARS)).transpose()
}

fn events(wanted: &[WebhookEvent]) -> Result<Vec<WebhookEvent>> {
    if wanted.is_empty() {
        return Err(Error::invalid("events must name at least one type."));
    }
    Ok(ALL_EVENTS.into_iter().filter(|event| wanted.contains(event)).collect())
}

fn with_secret(Stored { webhook, secrets }: Stored) -> Result<Json<WebhookWithSecret>> {
    let secret = secrets.ok_or_else(|| Error::not_found("webhook any more"))?.current;
    Ok(Json(WebhookWithSecret { secret, webhook }))
}

//! How and when a person is notified. It all takes a login: a channel goes on receiving after a token is revoked.

use agentwire_protocol::api::{
    Channel, DeliveryRecord, Looking, NewNtfy, NewPushSubscription, NotificationPreferences, Notifications, Timestamp,
};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    extract::{Json, Path},
    waiting,
};
use crate::{
    app::App,
    approvals::MAX_TIMEOUT_SECONDS,
    auth::Credential,
    authorize::{Authorized, ManageAccount},
    deliveries::{
        self, ntfy, push,
        target::{Proof, Target},
    },
    error::{Code, Error, Result},
    keys::hash_secret,
    store::{
        delivery_log,
        notifications::{self, NewChannel},
    },
    validate::{self, MAX_NAME_CHARS},
};

/// More terminals than fit side by side.
pub const MAX_LOOKED_AT: usize = 16;
/// The attempt itself, and one that is ahead of it.
const ATTEMPT_WAIT_SECONDS: u32 = 25;

pub type Attempted = (StatusCode, Json<DeliveryRecord>);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_notifications, set_notification_preferences))
        .routes(routes!(set_push_subscription))
        .routes(routes!(set_ntfy))
        .routes(routes!(remove_channel))
        .routes(routes!(test_channel))
        .routes(routes!(set_looking))
}

/// The caller's devices, ntfy topic and preferences
#[utoipa::path(get, path = "/api/me/notifications", tag = "notifications",
    responses((status = 200, description = "As they stand", body = Notifications)))]
async fn get_notifications(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<Json<Notifications>> {
    let channels = notifications::channels(app.db(), &by).await?;
    let (devices, mut ntfy): (Vec<_>, Vec<_>) = channels.into_iter().partition(|channel| channel.login_id.is_some());
    Ok(Json(Notifications {
        vapid_public_key: app.couriers.vapid.public_key.clone(),
        login_id: login(&by)?,
        devices,
        ntfy: ntfy.pop(),
        preferences: notifications::preferences(app.db(), &by).await?,
    }))
}

/// Choose what to be told
#[utoipa::path(put, path = "/api/me/notifications", tag = "notifications", request_body = NotificationPreferences,
    responses((status = 204, description = "Stored")))]
async fn set_notification_preferences(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(mut new): Json<NotificationPreferences>,
) -> Result<StatusCode> {
    validate::number("escalate_after", new.escalate_after, 0..=MAX_TIMEOUT_SECONDS)?;
    new.occasions.sort_by_key(|&occasion| occasion as u8);
    new.occasions.dedup();
    notifications::set_preferences(app.db(), &by, &new).await.map(|()| StatusCode::NO_CONTENT)
}

/// Set this login's push subscription
///
/// It replaces the one before it, and ends with the login.
#[utoipa::path(put, path = "/api/me/push", tag = "notifications", request_body = NewPushSubscription,
    responses((status = 200, description = "Stored", body = Channel)))]
async fn set_push_subscription(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(new): Json<NewPushSubscription>,
) -> Result<Json<Channel>> {
    let name = validate::line("name", &new.name, MAX_NAME_CHARS)?;
    push::browser_keys(&new.keys)?;
    let url = app.couriers.outbound.accept("endpoint", &new.endpoint).await?;
    let channel = NewChannel {
        name,
        host: url.host_str().unwrap_or_default(),
        sealed_target: Target { url: url.to_string(), proof: Proof::Push(new.keys) }.seal(&app.keys, by.user_id())?,
        subscription: Some((login(&by)?, hash_secret(url.as_str()))),
    };
    notifications::set_channel(app.db(), &by, channel).await.map(Json)
}

/// Set the caller's ntfy topic
#[utoipa::path(put, path = "/api/me/ntfy", tag = "notifications", request_body = NewNtfy,
    responses((status = 200, description = "Stored. Its address and token are never read back", body = Channel)))]
async fn set_ntfy(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(new): Json<NewNtfy>,
) -> Result<Json<Channel>> {
    let url = app.couriers.outbound.accept("url", &new.url).await?;
    let token = new.token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    ntfy::check(&url, token.as_deref())?;
    let sealed_target = Target { url: url.to_string(), proof: Proof::Ntfy { token } }.seal(&app.keys, by.user_id())?;
    let host = url.host_str().unwrap_or_default();
    let channel = NewChannel { name: host, host, sealed_target, subscription: None };
    notifications::set_channel(app.db(), &by, channel).await.map(Json)
}

/// Remove a device, or the ntfy topic
#[utoipa::path(delete, path = "/api/me/channels/{id}", tag = "notifications", params(("id" = Uuid, Path)),
    responses((status = 204, description = "Removed, with what was queued for it")))]
async fn remove_channel(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<StatusCode> {
    notifications::remove_channel(app.db(), &by, id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Send a test to a device, or to the ntfy topic
#[utoipa::path(post, path = "/api/me/channels/{id}/test", tag = "notifications", params(("id" = Uuid, Path)), responses(
    (status = 200, description = "How its one attempt went", body = DeliveryRecord),
    (status = 202, description = "It is still queued", body = DeliveryRecord)))]
async fn test_channel(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Path(id): Path<Uuid>,
) -> Result<Attempted> {
    if notifications::channels(app.db(), &by).await?.iter().all(|channel| channel.id != id) {
        return Err(Error::not_found("channel"));
    }
    attempted(&app, &by, delivery_log::queue_test(app.db(), &by, id).await?, None).await
}

/// Say which instances are in front of the caller
///
/// For the next 45 seconds, these instances notify none of the caller's devices.
#[utoipa::path(put, path = "/api/me/looking", tag = "notifications", request_body = Looking,
    responses((status = 204, description = "Noted")))]
async fn set_looking(
    State(app): State<App>,
    by: Authorized<ManageAccount>,
    Json(at): Json<Looking>,
) -> Result<StatusCode> {
    let tab = validate::line("tab", &at.tab, MAX_NAME_CHARS)?;
    if at.instance_ids.len() > MAX_LOOKED_AT {
        return Err(Error::invalid(format!("instance_ids may have at most {MAX_LOOKED_AT} ids.")));
    }
    notifications::set_looking(app.db(), login(&by)?, tab, &at.instance_ids).await.map(|()| StatusCode::NO_CONTENT)
}

/// Answers with a delivery once it has had an attempt after the one at `last`.
pub async fn attempted(
    app: &App,
    by: &Authorized<ManageAccount>,
    id: Uuid,
    last: Option<Timestamp>,
) -> Result<Attempted> {
    let waited =
        waiting::at_most(app, by.caller(), ATTEMPT_WAIT_SECONDS, deliveries::attempted(app, by, id, last)).await?;
    let status = waiting::status(waited.is_some());
    let delivery = match waited {
        Some(delivery) => delivery,
        None => delivery_log::find(app.db(), by, id).await?,
    };
    let gone = || Error::new(Code::Conflict, "It no longer exists, and has been removed. Turn it on again.");
    Ok((status, Json(delivery.ok_or_else(gone)?)))
}

fn login(by: &Authorized<ManageAccount>) -> Result<Uuid> {
    match by.caller().credential() {
        Credential::Login { id } => Ok(*id),
        _ => Err(Error::new(Code::Forbidden, "This needs a login.")),
    }
}

//! Webhooks: the event stream's events, signed as Standard Webhooks says.

use agentwire_protocol::api::{
    Deleted, Event, EventBody, Instance, InstanceRight, PermissionRequest, RequestStatus, WebhookEvent,
};
use aws_lc_rs::hmac;
use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::aead::Generate;
use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};
use url::Url;
use uuid::Uuid;

use super::{outbound::Letter, target::Secrets};
use crate::{
    app::App,
    error::{Error, Result},
    store::{deliveries::Claimed, instances, news, permissions},
};

const SECRET_PREFIX: &str = "whsec_";
/// Time to give the receiver the new secret.
const FORMER_SECRET_LIFE: TimeDelta = TimeDelta::hours(24);
/// Receivers refuse large bodies, and a file's whole content belongs in no log.
const MAX_DETAILS_BYTES: i32 = 64 << 10;

impl Secrets {
    pub fn new(former: Option<Self>) -> Self {
        let current = format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(<[u8; 32]>::generate()));
        Self { current, former: former.map(|former| (former.current, Utc::now() + FORMER_SECRET_LIFE)) }
    }
}

pub fn letter(url: Url, secrets: &Secrets, id: Uuid, body: &str) -> Result<Letter> {
    let now = Utc::now();
    let signed = format!("{id}.{}.{body}", now.timestamp());
    let former = secrets.former.as_ref().filter(|(_, until)| now < *until).map(|(secret, _)| secret);
    let signatures = [&secrets.current].into_iter().chain(former).map(|secret| {
        let key = BASE64_STANDARD.decode(secret.trim_start_matches(SECRET_PREFIX)).map_err(Error::internal)?;
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes());
        Ok(format!("v1,{}", BASE64_STANDARD.encode(tag)))
    });
    let headers = vec![
        ("content-type", "application/json".to_owned()),
        ("webhook-id", id.to_string()),
        ("webhook-timestamp", now.timestamp().to_string()),
        ("webhook-signature", signatures.collect::<Result<Vec<_>>>()?.join(" ")),
    ];
    Ok(Letter { url, headers, body: body.into() })
}

/// The event as JSON. Nothing if its subject is gone, or is no longer the user's to see.
pub async fn body(app: &App, delivery: &Claimed) -> Result<Option<String>> {
    let id = delivery.subject_id.unwrap_or_default();
    let body = match delivery.topic.parse() {
        Ok(WebhookEvent::InstanceDeleted) => Some(EventBody::InstanceDeleted(Deleted { id })),
        Ok(WebhookEvent::InstanceUpdated) => instance(app, delivery, id).await?.map(EventBody::InstanceUpdated),
        Ok(WebhookEvent::PermissionSettled) => request(app, delivery, id).await?.map(EventBody::PermissionSettled),
        Ok(WebhookEvent::PermissionRequested) => {
            request(app, delivery, id).await?.map(as_pending).map(EventBody::PermissionRequested)
        }
        // A test.
        Err(_) => Some(EventBody::Heartbeat {}),
    };
    let event = body.map(|body| Event { id: delivery.id, at: delivery.created_at, body });
    event.as_ref().map(serde_json::to_string).transpose().map_err(Error::internal)
}

/// With the state that it had at the event, so that a receiver sees every change, however brief.
async fn instance(app: &App, delivery: &Claimed, id: Uuid) -> Result<Option<Box<Instance>>> {
    let row = instances::find(app.db(), &delivery.recipient(), id).await?;
    let Some(row) = row.filter(|row| row.allows(InstanceRight::View)) else { return Ok(None) };
    let mut instance = json!(Instance::from(row));
    if let (Value::Object(now), Value::Object(then)) = (&mut instance, &delivery.facts) {
        now.extend(then.clone());
    }
    serde_json::from_value(instance).map_err(Error::internal)
}

/// With known secrets masked from the start, since it leaves the server and stays in the log.
async fn request(app: &App, delivery: &Claimed, id: Uuid) -> Result<Option<Box<PermissionRequest>>> {
    let (db, recipient) = (app.db(), delivery.recipient());
    let Some(shown) = news::request(db, recipient, id, MAX_DETAILS_BYTES).await? else { return Ok(None) };
    let omitted = || [("omitted_bytes".to_owned(), shown.details_bytes.into())].into_iter().collect();
    let details = shown.details.map_or_else(omitted, |details| details.0);
    let request = permissions::find(db, &recipient, id).await?;
    let operation = shown.operation;
    Ok(request.map(|request| Box::new(PermissionRequest { operation, details, file_change: None, ..request })))
}

/// A quick decision may come before the first attempt. It has an event of its own.
fn as_pending(mut request: Box<PermissionRequest>) -> Box<PermissionRequest> {
    (request.status, request.granted, request.settled_at) = (RequestStatus::Pending, false, None);
    (request.decided_by, request.rule, request.reason, request.answers) = (None, None, None, Vec::new());
    request
}

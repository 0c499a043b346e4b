//! Users' webhooks.

use agentwire_protocol::api::{Page, Timestamp, Webhook, WebhookEvent};
use serde_json::{Value, json};
use sqlx::{PgExecutor, PgPool};
use url::Url;
use uuid::Uuid;

use super::{
    Window, Word,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    notifications::lock_destinations,
    unwrap_words,
};
use crate::{
    authorize::{Authorized, ManageAccount},
    deliveries::target::{Proof, Secrets, Target},
    error::{Code, Error, Result},
    keys::Keys,
};

/// Each one adds a row to every change of an instance.
const MAX_FOR_A_USER: i64 = 10;

pub struct Stored {
    pub webhook: Webhook,
    /// Absent if it was stored under another server key.
    pub secrets: Option<Secrets>,
}

struct Row {
    id: Uuid,
    user_id: Uuid,
    name: String,
    sealed_target: Vec<u8>,
    events: Vec<Word<WebhookEvent>>,
    paused_because: Option<String>,
    delivered_at: Option<Timestamp>,
    failure: Option<String>,
    created_at: Timestamp,
}

impl Row {
    fn open(self, keys: &Keys) -> Stored {
        let (url, secrets) = match Target::unseal(keys, self.user_id, &self.sealed_target) {
            Some(Target { url, proof: Proof::Webhook(secrets) }) => (Some(url), Some(secrets)),
            _ => (None, None),
        };
        let Self { id, name, paused_because, delivered_at, failure, created_at, .. } = self;
        let events = unwrap_words(self.events);
        Stored {
            webhook: Webhook { id, name, url, events, paused_because, delivered_at, failure, created_at },
            secrets,
        }
    }
}

macro_rules! select_webhooks {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, user_id, name, sealed_target, events AS "events: _", paused_because, delivered_at, failure, created_at
               FROM destinations WHERE user_id = $1 AND channel = 'webhook' "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn get(db: impl PgExecutor<'_>, keys: &Keys, by: &Authorized<ManageAccount>, id: Uuid) -> Result<Stored> {
    let row = select_webhooks!("AND id = $2", by.user_id(), id).fetch_optional(db).await?;
    Ok(row.ok_or_else(|| Error::not_found("webhook"))?.open(keys))
}

/// Newest first.
pub async fn list(
    db: &PgPool,
    keys: &Keys,
    by: &Authorized<ManageAccount>,
    window: &Window<Uuid>,
) -> Result<Page<Webhook>> {
    let before = window.after.unwrap_or(Uuid::max());
    let rows = select_webhooks!("AND id < $2 ORDER BY id DESC LIMIT $3", by.user_id(), before, window.rows());
    Ok(window.page(rows.fetch_all(db).await?, |row| row.id, |row| row.open(keys).webhook))
}

/// What is absent stays as it is.
#[derive(Default)]
pub struct Change<'a> {
    pub url: Option<Url>,
    pub name: Option<&'a str>,
    pub events: Option<Vec<WebhookEvent>>,
    pub paused: Option<bool>,
    pub new_secret: bool,
}

pub async fn create(
    db: &PgPool,
    keys: &Keys,
    by: &Authorized<ManageAccount>,
    attempt: Option<&Attempt>,
    (url, name, events): (&Url, &str, &[WebhookEvent]),
) -> Result<Stored> {
    let id = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, id).await? {
        return get(&mut *transaction, keys, by, earlier).await;
    }
    lock_destinations(&mut transaction, by).await?;
    let insert = sqlx::query!(
        "INSERT INTO destinations (id, user_id, channel, sealed_target, name, events) SELECT $1, $2, 'webhook', $3, $4, $5
         WHERE (SELECT count(*) FROM destinations WHERE user_id = $2 AND channel = 'webhook') < $6",
        id,
        by.user_id(),
        seal(keys, by, url.to_string(), Secrets::new(None))?,
        name,
        &words(events),
        MAX_FOR_A_USER,
    );
    if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::LimitReached, format!("You have {MAX_FOR_A_USER} webhooks. Remove one first.")));
    }
    // A path may be a secret.
    let details = json!({"name": name, "host": url.host_str(), "events": events});
    Entry::by(by, "webhook.created", id, details).record(&mut *transaction).await?;
    let stored = get(&mut *transaction, keys, by, id).await?;
    transaction.commit().await?;
    Ok(stored)
}

pub async fn change(
    db: &PgPool,
    keys: &Keys,
    by: &Authorized<ManageAccount>,
    id: Uuid,
    change: Change<'_>,
) -> Result<Stored> {
    let Change { url, name, events, paused, new_secret } = change;
    let mut transaction = db.begin().await?;
    lock_destinations(&mut transaction, by).await?;
    let Stored { webhook, secrets } = get(&mut *transaction, keys, by, id).await?;
    let unreadable =
        || Error::new(Code::Conflict, "It was stored under another server key. Remove it and add it again.");
    let (old_url, secrets) = webhook.url.zip(secrets).ok_or_else(unreadable)?;
    let secrets = if new_secret { Secrets::new(Some(secrets)) } else { secrets };
    sqlx::query!(
        "UPDATE destinations SET sealed_target = $2, name = coalesce($3, name), events = coalesce($4, events),
             paused_because = CASE $5::bool WHEN true THEN 'You paused it.' WHEN false THEN NULL ELSE paused_because END
         WHERE id = $1",
        id,
        seal(keys, by, url.as_ref().map_or(old_url, Url::to_string), secrets)?,
        name,
        events.as_deref().map(words) as _,
        paused,
    )
    .execute(&mut *transaction)
    .await?;
    let mut details = json!({
        "name": name.unwrap_or(&webhook.name), "host": url.as_ref().and_then(Url::host_str), "events": events, "paused": paused,
    });
    details.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| *value != Value::Null));
    let action = if new_secret { "webhook.secret_replaced" } else { "webhook.changed" };
    Entry::by(by, action, id, details).record(&mut *transaction).await?;
    let stored = get(&mut *transaction, keys, by, id).await?;
    transaction.commit().await?;
    Ok(stored)
}

pub async fn remove(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<()> {
    let mut transaction = db.begin().await?;
    let name = sqlx::query_scalar!(
        "DELETE FROM destinations WHERE user_id = $1 AND id = $2 AND channel = 'webhook' RETURNING name",
        by.user_id(),
        id,
    );
    let name = name.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("webhook"))?;
    Entry::by(by, "webhook.removed", id, json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

fn seal(keys: &Keys, by: &Authorized<ManageAccount>, url: String, secrets: Secrets) -> Result<Vec<u8>> {
    Target { url, proof: Proof::Webhook(secrets) }.seal(keys, by.user_id())
}

fn words(events: &[WebhookEvent]) -> Vec<String> {
    events.iter().map(WebhookEvent::to_string).collect()
}

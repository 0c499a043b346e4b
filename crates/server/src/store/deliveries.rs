//! The delivery queue, which is also its own log. The triggers of its migration fill it.

use std::time::Duration;

use agentwire_protocol::api::{DeliveryStatus, Timestamp};
use serde_json::{Value, json};
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{audit::Entry, storable};
use crate::{authorize::Recipient, error::Result};

/// Bounds a destination's queue and log together. The oldest go first.
const MAX_FOR_A_DESTINATION: i64 = 2000;
const LOG_DAYS: i32 = 7;
/// How soon someone who has looked away from an unanswered request is told of it.
const HOLD: Duration = Duration::from_secs(2);
const MAX_DETAIL_CHARS: usize = 300;

/// A delivery whose destination this replica has leased.
pub struct Claimed {
    pub id: Uuid,
    position: i64,
    destination_id: Uuid,
    pub user_id: Uuid,
    pub is_webhook: bool,
    pub sealed_target: Vec<u8>,
    pub is_silenced: bool,
    /// Since this one was queued.
    pub others_got_through: bool,
    pub topic: String,
    pub subject_id: Option<Uuid>,
    pub facts: Value,
    pub body: Option<String>,
    pub by_hand: bool,
    pub attempts: i32,
    pub created_at: Timestamp,
}

impl Claimed {
    pub fn recipient(&self) -> Recipient {
        Recipient::of_delivery(self.user_id)
    }
}

pub enum Outcome {
    Delivered(u16),
    Failed {
        status: Option<u16>,
        detail: String,
        retry_in: Option<Duration>,
        pause: bool,
    },
    Skipped(&'static str),
    /// Its recipient is looking at the instance.
    Held,
    SubscriptionEnded,
}

/// By the database's clock. Negative if overdue.
pub struct SecondsUntil {
    pub delivery: Option<f64>,
    pub escalation: Option<f64>,
}

pub async fn seconds_until_due(db: &PgPool) -> Result<SecondsUntil> {
    let due = sqlx::query_as!(
        SecondsUntil,
        "SELECT (SELECT extract(epoch FROM min(greatest(first_due, leased_until)) - now())::float8
                 FROM (SELECT destination_id AS id, min(due_at) AS first_due FROM deliveries WHERE status = 'pending' GROUP BY 1)
                      waiting JOIN destinations USING (id)) AS delivery,
                (SELECT extract(epoch FROM min(due_at) - now())::float8 FROM escalations) AS escalation"
    );
    Ok(due.fetch_one(db).await?)
}

/// Tells the other approvers of requests that have waited long enough. False if other transactions hold all of those.
pub async fn escalate(db: &PgPool) -> Result<bool> {
    let told = sqlx::query!(
        "WITH overdue AS (DELETE FROM escalations WHERE request_id IN (
                              SELECT request_id FROM escalations WHERE due_at <= now() FOR UPDATE SKIP LOCKED)
                          RETURNING request_id)
         SELECT enqueue(array_remove(ARRAY(SELECT request_approvers(id)), owner_id), false, 'permission.requested', id)
         FROM overdue JOIN permission_requests ON id = request_id"
    );
    Ok(told.execute(db).await?.rows_affected() > 0)
}

/// The oldest due delivery of each destination that nobody is sending to.
pub async fn claim(db: &PgPool, most: usize, lease: Duration) -> Result<Vec<Claimed>> {
    let claimed = sqlx::query_as!(
        Claimed,
        r#"WITH next AS (
               SELECT destinations.id, first_position
               FROM (SELECT destination_id AS id, min(position) AS first_position FROM deliveries
                     WHERE status = 'pending' AND due_at <= now() GROUP BY 1) due JOIN destinations USING (id)
               WHERE leased_until <= now() ORDER BY first_position LIMIT $1 FOR NO KEY UPDATE OF destinations SKIP LOCKED)
           UPDATE destinations target SET leased_until = now() + make_interval(secs => $2)
           FROM next JOIN deliveries delivery ON destination_id = next.id AND position = first_position
           WHERE target.id = next.id
           RETURNING delivery.id, position, destination_id, user_id, channel = 'webhook' AS "is_webhook!", sealed_target,
                     paused_because IS NOT NULL OR (SELECT disabled FROM users WHERE id = target.user_id)
                         OR EXISTS (SELECT FROM logins WHERE id = target.login_id AND expires_at <= now()) AS "is_silenced!",
                     coalesce(delivered_at > delivery.created_at, false) AS "others_got_through!",
                     topic, subject_id, facts, body, by_hand, attempts, delivery.created_at"#,
        most as i64,
        lease.as_secs_f64(),
    );
    Ok(claimed.fetch_all(db).await?)
}

pub async fn keep_body(db: &PgPool, delivery: &Claimed, body: &str) -> Result<()> {
    sqlx::query!("UPDATE deliveries SET body = $2, facts = '{}' WHERE id = $1", delivery.id, body).execute(db).await?;
    Ok(())
}

/// Whether later news of the same subject has been queued.
pub async fn is_superseded(db: &PgPool, delivery: &Claimed) -> Result<bool> {
    let later = sqlx::query_scalar!(
        r#"SELECT EXISTS (SELECT FROM deliveries WHERE destination_id = $1 AND position > $2 AND subject_id = $3) AS "later!""#,
        delivery.destination_id,
        delivery.position,
        delivery.subject_id,
    );
    Ok(later.fetch_one(db).await?)
}

/// Stores how an attempt went, and ends the lease.
pub async fn record(db: &PgPool, delivery: &Claimed, outcome: &Outcome) -> Result<()> {
    let (status, answered, detail, wait) = match outcome {
        Outcome::Delivered(answered) => (DeliveryStatus::Delivered, Some(*answered), None, None),
        Outcome::Failed { status, detail, retry_in, .. } => {
            let next = if retry_in.is_some() { DeliveryStatus::Pending } else { DeliveryStatus::Failed };
            (next, *status, Some(storable(detail, MAX_DETAIL_CHARS)), *retry_in)
        }
        Outcome::Skipped(why) => (DeliveryStatus::Skipped, None, Some((*why).to_owned()), None),
        Outcome::Held | Outcome::SubscriptionEnded => (DeliveryStatus::Pending, None, None, Some(HOLD)),
    };
    let was_sent = matches!(outcome, Outcome::Delivered(_) | Outcome::Failed { .. });
    let mut transaction = db.begin().await?;
    // The destination first, as its deletion locks it before its deliveries.
    sqlx::query!(
        "UPDATE destinations SET leased_until = '-infinity', failure = CASE WHEN $2 THEN $3 ELSE failure END,
                                 delivered_at = CASE WHEN $2 AND $3::text IS NULL THEN now() ELSE delivered_at END
         WHERE id = $1",
        delivery.destination_id,
        was_sent,
        detail,
    )
    .execute(&mut *transaction)
    .await?;
    sqlx::query!(
        "WITH trimmed AS (DELETE FROM deliveries WHERE destination_id = $7 AND id <> $1 AND position <= (
                              SELECT position FROM deliveries WHERE destination_id = $7 ORDER BY position DESC OFFSET $8 LIMIT 1))
         UPDATE deliveries SET status = $2, response_status = $3, detail = $4, attempted_at = now(),
                               due_at = now() + make_interval(secs => $5), attempts = attempts + $6
         WHERE id = $1 RETURNING wake_servers('queued', id, destination_id)",
        delivery.id,
        status.as_str(),
        answered.map(i32::from),
        detail,
        wait.unwrap_or_default().as_secs_f64(),
        i32::from(was_sent),
        delivery.destination_id,
        MAX_FOR_A_DESTINATION,
    )
    .fetch_optional(&mut *transaction)
    .await?;
    match outcome {
        Outcome::SubscriptionEnded => prune(&mut transaction, delivery).await?,
        Outcome::Failed { pause: true, .. } => pause(&mut transaction, delivery, &detail.unwrap_or_default()).await?,
        _ => {}
    }
    Ok(transaction.commit().await?)
}

async fn prune(transaction: &mut PgConnection, delivery: &Claimed) -> Result<()> {
    let pruned = sqlx::query!("DELETE FROM destinations WHERE id = $1", delivery.destination_id);
    pruned.execute(&mut *transaction).await?;
    by_the_server(delivery, "channel.expired", json!({})).record(transaction).await
}

async fn pause(transaction: &mut PgConnection, delivery: &Claimed, cause: &str) -> Result<()> {
    let paused = sqlx::query!(
        "UPDATE destinations SET paused_because = 'Its receiver is gone. ' || $2 WHERE id = $1 AND paused_because IS NULL
         RETURNING notify_user(user_id, 'A webhook was paused', name || ': ' || $2, '/settings/integrations')",
        delivery.destination_id,
        cause,
    );
    if paused.fetch_optional(&mut *transaction).await?.is_some() {
        by_the_server(delivery, "webhook.changed", json!({"paused": true})).record(transaction).await?;
    }
    Ok(())
}

fn by_the_server(delivery: &Claimed, action: &'static str, details: Value) -> Entry {
    Entry { actor: None, details, ..Entry::of_user(delivery.user_id, action, delivery.destination_id, None) }
}

pub async fn remove_expired(db: &PgPool) -> Result<()> {
    sqlx::query!(
        "DELETE FROM deliveries WHERE status <> 'pending' AND created_at < now() - make_interval(days => $1)",
        LOG_DAYS
    )
    .execute(db)
    .await?;
    Ok(())
}

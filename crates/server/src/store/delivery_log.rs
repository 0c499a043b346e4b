//! A user's view of the delivery queue: its log, tests, and sending again.

use agentwire_protocol::api::{DeliveryRecord, DeliveryStatus, Page, Timestamp};
use sqlx::PgPool;
use uuid::Uuid;

use super::{Window, Word};
use crate::{
    authorize::{Authorized, ManageAccount},
    error::{Code, Error, Result},
};

struct Row {
    id: Uuid,
    position: i64,
    topic: String,
    status: Word<DeliveryStatus>,
    attempts: i32,
    response_status: Option<i32>,
    detail: Option<String>,
    body: Option<String>,
    created_at: Timestamp,
    attempted_at: Option<Timestamp>,
    due_at: Timestamp,
}

impl From<Row> for DeliveryRecord {
    fn from(row: Row) -> Self {
        let Row {
            id,
            topic,
            status: Word(status),
            attempts,
            response_status,
            detail,
            body,
            created_at,
            attempted_at,
            ..
        } = row;
        let next_attempt_at = (status == DeliveryStatus::Pending).then_some(row.due_at);
        Self { id, topic, status, attempts, response_status, detail, body, created_at, attempted_at, next_attempt_at }
    }
}

macro_rules! select_deliveries {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, position, topic, status AS "status: _", attempts, response_status, detail, body, created_at,
                      attempted_at, due_at
               FROM deliveries WHERE destination_id IN (SELECT id FROM destinations WHERE user_id = $1) "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<Option<DeliveryRecord>> {
    Ok(select_deliveries!("AND id = $2", by.user_id(), id).fetch_optional(db).await?.map(Into::into))
}

/// Newest first.
pub async fn list(
    db: &PgPool,
    by: &Authorized<ManageAccount>,
    destination: Uuid,
    status: Option<DeliveryStatus>,
    window: &Window<u64>,
) -> Result<Page<DeliveryRecord>> {
    let rows = select_deliveries!(
        "AND destination_id = $2 AND position < $3 AND coalesce(status = $4, true) ORDER BY position DESC LIMIT $5",
        by.user_id(),
        destination,
        window.after.and_then(|after| i64::try_from(after).ok()).unwrap_or(i64::MAX),
        status.map(DeliveryStatus::as_str),
        window.rows()
    );
    Ok(window.page(rows.fetch_all(db).await?, |row| row.position.unsigned_abs(), DeliveryRecord::from))
}

/// Gives the delivery's id. The destination must be one that the caller was found to have.
pub async fn queue_test(db: &PgPool, by: &Authorized<ManageAccount>, destination: Uuid) -> Result<Uuid> {
    let queued = sqlx::query!(
        "INSERT INTO deliveries (destination_id, topic, by_hand, facts)
         SELECT id, CASE channel WHEN 'webhook' THEN 'heartbeat' ELSE 'message' END, true,
                json_build_object('title', 'AgentWire', 'body', 'This is a test. Notifications reach this device.',
                                  'path', '/settings/notifications')
         FROM destinations WHERE user_id = $1 AND id = $2
           AND NOT EXISTS (SELECT FROM deliveries WHERE destination_id = $2 AND status = 'pending' AND by_hand)
         FOR KEY SHARE RETURNING id, wake_senders()",
        by.user_id(),
        destination,
    );
    let busy = || Error::new(Code::Conflict, "An earlier test is still on its way.");
    Ok(queued.fetch_optional(db).await?.ok_or_else(busy)?.id)
}

/// Makes a webhook's delivery due now. One that had ended gets a single attempt. Gives the time of its latest.
pub async fn queue_again(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<Option<Timestamp>> {
    let queued = sqlx::query!(
        "UPDATE deliveries SET status = 'pending', due_at = now(), by_hand = by_hand OR status <> 'pending'
         WHERE id = $2 AND destination_id IN (SELECT id FROM destinations WHERE user_id = $1 AND channel = 'webhook')
         RETURNING attempted_at, wake_senders()",
        by.user_id(),
        id,
    );
    Ok(queued.fetch_optional(db).await?.ok_or_else(|| Error::not_found("delivery"))?.attempted_at)
}

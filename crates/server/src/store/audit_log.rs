//! Reading the audit log, and removing what is past its retention.
//!
//! Every index of the log has the action before the time. A page merges the newest few events of each action, so its
//! cost does not depend on the size of the log, whatever the filters.

use std::{fmt, str::FromStr};

use agentwire_protocol::{
    api::{AuditEvent, Named, Page, Person, Retention, Timestamp},
    tool::Details,
};
use serde_json::json;
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use super::{Lock, Window, audit::Entry, lock};
use crate::{
    authorize::{Administer, Authorized, ReadAudit},
    error::Result,
};

/// A page ends early once its inputs take this much.
const MAX_PAGE_BYTES: i64 = 4 << 20;
/// Keeps each transaction of a large removal short.
const REMOVED_AT_ONCE: i64 = 5000;

#[derive(Clone)]
pub struct Filter {
    pub action_prefix: String,
    pub user: Option<Uuid>,
    pub instance: Option<Uuid>,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// An event's place in the log.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(Timestamp, i64);

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.0.timestamp_micros(), self.1)
    }
}

impl FromStr for Place {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let number = |digits: &str| digits.parse().ok().filter(|&number: &i64| number >= 0);
        let place = |(at, position)| Some(Self(Timestamp::from_timestamp_micros(number(at)?)?, number(position)?));
        text.split_once('.').and_then(place).ok_or(())
    }
}

/// Newest first: every event for an admin, and their own for anyone else.
pub async fn list(
    db: &PgPool,
    by: &Authorized<ReadAudit>,
    filter: &Filter,
    window: Window<Place>,
) -> Result<Page<AuditEvent>> {
    let sees_all = by.also::<Administer>().is_some();
    if !sees_all && filter.user.is_some_and(|user| user != by.user_id()) {
        return Ok(Page { items: Vec::new(), next_cursor: None });
    }
    let end = Place(filter.until, 0);
    let Place(before_time, before_position) = window.after.map_or(end, |after| after.min(end));
    // One arm for each index. Those that a filter rules out are not run, but their estimated cost would make Postgres
    // spend 150 ms compiling the query.
    let mut transaction = db.begin_with("BEGIN READ ONLY; SET LOCAL jit = off").await?;
    let places = sqlx::query!(
        r#"SELECT at AS "at!", position AS "position!",
                  (SELECT details_bytes FROM permission_requests WHERE id = page.subject_id) AS bytes
           FROM (SELECT newest.* FROM audit_actions actions, LATERAL (
                     WITH events AS NOT MATERIALIZED (
                              SELECT action, at, position, subject_id, owner_id, actor_id, instance_id FROM audit_events
                              WHERE at >= $4 AND (at, position) < ($5, $6)),
                          narrowed AS NOT MATERIALIZED (
                              SELECT * FROM events WHERE action = actions.action COLLATE "default")
                     (SELECT * FROM events WHERE action = actions.action AND $2::uuid IS NULL AND $3::uuid IS NULL
                      ORDER BY at DESC, position DESC LIMIT $7)
                     UNION ALL
                     (SELECT * FROM narrowed WHERE owner_id = $2 AND $3 IS NULL ORDER BY at DESC, position DESC LIMIT $7)
                     UNION ALL
                     (SELECT * FROM narrowed WHERE $8 AND actor_id = $2 AND actor_id <> owner_id
                                               AND ($3 IS NULL OR instance_id = $3)
                      ORDER BY at DESC, position DESC LIMIT $7)
                     UNION ALL
                     (SELECT * FROM narrowed
                      WHERE instance_id = $3 AND ($2 IS NULL OR $2 = (SELECT owner_id FROM instances WHERE id = $3))
                      ORDER BY at DESC, position DESC LIMIT $7)) newest
                 WHERE starts_with(actions.action, $1) ORDER BY at DESC, position DESC LIMIT $7) page
           ORDER BY at DESC, position DESC"#,
        filter.action_prefix,
        if sees_all { filter.user } else { Some(by.user_id()) },
        filter.instance,
        filter.since,
        before_time,
        before_position,
        window.rows(),
        sees_all,
    )
    .fetch_all(&mut *transaction)
    .await?;
    transaction.commit().await?;
    let window = window.fitting(places.iter().map(|row| row.bytes.unwrap_or_default()), MAX_PAGE_BYTES);
    let Page { items, next_cursor } = window.page(places, |row| Place(row.at, row.position), |row| row.position);
    Ok(Page { items: events(db, &items).await?, next_cursor })
}

async fn events(db: &PgPool, positions: &[i64]) -> Result<Vec<AuditEvent>> {
    let rows = sqlx::query!(
        r#"SELECT id, at, action, actor_id, owner_id, instance_id, subject_id, address, details,
                  (SELECT name FROM users WHERE id = event.actor_id) AS actor_name,
                  (SELECT name FROM users WHERE id = event.owner_id) AS owner_name,
                  (SELECT name FROM instances WHERE id = event.instance_id) AS instance_name,
                  (SELECT details FROM permission_requests WHERE id = event.subject_id AND owner_id = event.owner_id
                                                             AND status <> 'pending') AS "input: Json<Details>"
           FROM audit_events event WHERE position = ANY($1) ORDER BY at DESC, position DESC"#,
        positions
    );
    let person = |id: Option<Uuid>, name| id.zip(name).map(|(id, name)| Person { id, name });
    let events = rows.fetch_all(db).await?.into_iter().map(|mut row| {
        if let Some(Json(input)) = row.input {
            row.details["details"] = input.into();
        }
        AuditEvent {
            id: row.id,
            at: row.at,
            action: row.action,
            actor: person(row.actor_id, row.actor_name),
            owner: person(row.owner_id, row.owner_name),
            instance: Named::of(row.instance_id, row.instance_name),
            subject_id: row.subject_id,
            address: row.address,
            details: row.details,
        }
    });
    Ok(events.collect())
}

pub async fn retention(db: &PgPool, _by: &Authorized<ReadAudit>) -> Result<Retention> {
    let days = sqlx::query_scalar!("SELECT audit_retention_days FROM team").fetch_one(db).await?;
    Ok(Retention { days: days.map(i32::unsigned_abs) })
}

pub async fn set_retention(db: &PgPool, by: &Authorized<Administer>, retention: Retention) -> Result<()> {
    let mut transaction = db.begin().await?;
    let days = retention.days.map(u32::cast_signed);
    sqlx::query!("UPDATE team SET audit_retention_days = $1", days).execute(&mut *transaction).await?;
    let entry = Entry::by(by, "audit.retention_set", by.user_id(), json!(retention));
    Entry { subject: None, ..entry }.record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// Removes the events that are past the retention, and the requests that they settled.
pub async fn remove_expired(db: &PgPool) -> Result<()> {
    loop {
        let mut transaction = db.begin().await?;
        lock(&mut transaction, Lock::Housekeeping).await?;
        let removed = sqlx::query_scalar!(
            r#"WITH events AS (
                   DELETE FROM audit_events WHERE position = ANY(ARRAY(
                       SELECT position FROM audit_actions actions, LATERAL (
                           SELECT position FROM audit_events WHERE action = actions.action AND at < retained_since()
                           ORDER BY at LIMIT $1) oldest
                       LIMIT $1))
                   RETURNING subject_id),
               requests AS (DELETE FROM permission_requests
                            WHERE id = ANY(ARRAY(SELECT subject_id FROM events)) AND settled_at < retained_since())
               SELECT count(*) AS "count!" FROM events"#,
            REMOVED_AT_ONCE
        )
        .fetch_one(&mut *transaction)
        .await?;
        transaction.commit().await?;
        if removed < REMOVED_AT_ONCE {
            return Ok(());
        }
    }
}

//! Reading the audit log, and removing what is past its retention.
//!
//! A page merges the newest few events of each action that it wants, from the index that suits its other filters. So its
//! cost does not depend on the size of the log. With no filter on the action, all but the commonest count as one.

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
    let rows = sqlx::query!(
        r#"WITH events AS NOT MATERIALIZED (
                    SELECT action, at, position, owner_id, actor_id, instance_id FROM audit_events
                    WHERE at >= $4 AND (at, position) < ($5, $6)),
                of_owner AS NOT MATERIALIZED (
                    SELECT * FROM events WHERE $2::uuid IS NOT NULL AND $3::uuid IS NULL AND owner_id = ANY(ARRAY[$2])),
                of_actor AS NOT MATERIALIZED (
                    SELECT * FROM events
                    WHERE $8 AND $2 IS NOT NULL AND $3 IS NULL AND actor_id = ANY(ARRAY[$2]) AND actor_id <> owner_id),
                of_instance AS NOT MATERIALIZED (
                    SELECT * FROM events WHERE $3 IS NOT NULL AND instance_id = ANY(ARRAY[$3]) AND instance_id IS NOT NULL
                                           AND ($2 IS NULL OR $2 = (SELECT owner_id FROM instances WHERE id = $3))),
                page AS (
                    SELECT newest.* FROM audit_actions(CASE $1 WHEN '' THEN 'permission.granted' ELSE $1 END) wanted, LATERAL (
                        (SELECT at, position FROM events WHERE $2 IS NULL AND $3 IS NULL AND action COLLATE "C" = ANY(ARRAY[wanted.action])
                         ORDER BY action COLLATE "C" DESC, at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_owner WHERE action = wanted.action COLLATE "default"
                         ORDER BY owner_id DESC, at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_actor WHERE action = wanted.action COLLATE "default"
                         ORDER BY actor_id DESC, at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_instance WHERE action = wanted.action COLLATE "default"
                         ORDER BY instance_id DESC, at DESC, position DESC LIMIT $7)) newest
                    UNION ALL
                    SELECT * FROM (
                        (SELECT at, position FROM events WHERE $2 IS NULL AND $3 IS NULL AND action <> 'permission.granted'
                         ORDER BY at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_owner WHERE action <> 'permission.granted'
                         ORDER BY owner_id DESC, at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_actor WHERE action <> 'permission.granted'
                         ORDER BY actor_id DESC, at DESC, position DESC LIMIT $7)
                        UNION ALL
                        (SELECT at, position FROM of_instance WHERE action <> 'permission.granted'
                         ORDER BY instance_id DESC, at DESC, position DESC LIMIT $7)) rest
                    WHERE $1 = ''
                    UNION ALL
                    (SELECT at, position FROM events
                     WHERE $8 AND $2 IS NOT NULL AND $3 IS NOT NULL AND instance_id = ANY(ARRAY[$3]) AND actor_id = $2
                       AND actor_id <> owner_id AND starts_with(action, $1)
                     ORDER BY instance_id DESC, at DESC, position DESC LIMIT $7)
                    ORDER BY at DESC, position DESC LIMIT $7)
           SELECT id, at, position, action, actor_id, owner_id, instance_id, subject_id, address, details,
                  (SELECT name FROM users WHERE id = event.actor_id) AS actor_name,
                  (SELECT name FROM users WHERE id = event.owner_id) AS owner_name,
                  (SELECT name FROM instances WHERE id = event.instance_id) AS instance_name,
                  coalesce(bytes, 0) AS "bytes!",
                  CASE WHEN sum(bytes) OVER (ORDER BY at DESC, position DESC) - bytes < $9 THEN input END
                      AS "input: Json<Details>"
           FROM audit_events event LEFT JOIN LATERAL (
               SELECT details AS input, details_bytes AS bytes FROM permission_requests
               WHERE id = event.subject_id AND (owner_id = event.owner_id AND status <> 'pending') IS TRUE OFFSET 0) request ON true
           WHERE position = ANY(ARRAY(SELECT position FROM page)) ORDER BY at DESC, position DESC"#,
        filter.action_prefix,
        if sees_all { filter.user } else { Some(by.user_id()) },
        filter.instance,
        filter.since,
        before_time,
        before_position,
        window.rows(),
        sees_all,
        MAX_PAGE_BYTES,
    )
    .fetch_all(db)
    .await?;
    let window = window.fitting(rows.iter().map(|row| row.bytes), MAX_PAGE_BYTES);
    let Page { items, next_cursor } = window.page(rows, |row| Place(row.at, row.position), |row| row);
    let person = |id: Option<Uuid>, name| id.zip(name).map(|(id, name)| Person { id, name });
    let events = items.into_iter().map(|mut row| {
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
    Ok(Page { items: events.collect(), next_cursor })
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
                       SELECT position FROM audit_actions('') actions, LATERAL (
                           SELECT position FROM audit_events
                           WHERE action COLLATE "C" = actions.action AND at < retained_since() ORDER BY at LIMIT $1) oldest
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

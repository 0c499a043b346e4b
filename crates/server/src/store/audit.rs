//! The audit log. Events of permission requests are written by a trigger on their table.

use std::net::IpAddr;

use agentwire_protocol::api::{AuditEvent, Page, Person, Timestamp};
use serde_json::{Value, json};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use super::Window;
use crate::{
    auth::Credential,
    authorize::{Administer, Authorized, ReadAudit, Right},
    error::Result,
};

pub struct Entry {
    pub action: &'static str,
    pub owner: Option<Uuid>,
    pub actor: Option<Uuid>,
    pub subject: Option<Uuid>,
    pub address: Option<IpAddr>,
    pub details: Value,
}

impl Entry {
    /// Something that a caller did to what is theirs.
    pub fn by<R: Right>(by: &Authorized<R>, action: &'static str, subject: Uuid, mut details: Value) -> Self {
        if let Credential::ApiToken { id, .. } = by.caller().credential() {
            details["api_token_id"] = id.to_string().into();
        }
        let user = Some(by.user_id());
        Self { action, owner: user, actor: user, subject: Some(subject), address: by.caller().address(), details }
    }

    /// Something that a user did before they had a credential.
    pub fn of_user(user: Uuid, action: &'static str, subject: Uuid, address: Option<IpAddr>) -> Self {
        let details = json!({});
        Self { action, owner: Some(user), actor: Some(user), subject: Some(subject), address, details }
    }

    /// The email is left out, since people type passwords there.
    pub fn failed_login(user: Option<Uuid>, address: Option<IpAddr>) -> Self {
        Self { action: "login.failed", owner: user, actor: None, subject: user, address, details: json!({}) }
    }

    pub async fn record(self, db: impl PgExecutor<'_>) -> Result<()> {
        sqlx::query!(
            "INSERT INTO audit_events (action, owner_id, actor_id, subject_id, address, details)
             VALUES ($1, $2, $3, $4, $5, $6)",
            self.action,
            self.owner,
            self.actor,
            self.subject,
            self.address.map(|address| address.to_string()),
            self.details,
        )
        .execute(db)
        .await?;
        Ok(())
    }
}

struct Row {
    position: i64,
    id: Uuid,
    at: Timestamp,
    action: String,
    actor_id: Option<Uuid>,
    actor_name: Option<String>,
    subject_id: Option<Uuid>,
    address: Option<String>,
    details: Value,
}

macro_rules! select_events {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            "SELECT position, id, at, action, actor_id, subject_id, address, details,
                    (SELECT name FROM users WHERE id = actor_id) AS actor_name
             FROM audit_events WHERE position < $1 " + $filter + " ORDER BY position DESC LIMIT $2"
            $(, $argument)*
        )
    };
}

/// Newest first: every event for an admin, and their own for anyone else.
pub async fn list(db: &PgPool, by: &Authorized<ReadAudit>, window: &Window<u64>) -> Result<Page<AuditEvent>> {
    let before = window.after.and_then(|position| position.try_into().ok()).unwrap_or(i64::MAX);
    let rows = match by.also::<Administer>() {
        Some(_) => select_events!("", before, window.rows()).fetch_all(db).await?,
        None => select_events!("AND owner_id = $3", before, window.rows(), by.user_id()).fetch_all(db).await?,
    };
    let event = |row: Row| AuditEvent {
        id: row.id,
        at: row.at,
        action: row.action,
        actor: row.actor_id.zip(row.actor_name).map(|(id, name)| Person { id, name }),
        subject_id: row.subject_id,
        address: row.address,
        details: row.details,
    };
    Ok(window.page(rows, |row| row.position.unsigned_abs(), event))
}

//! Signed-in devices, and the rotation of their refresh tokens.

use std::net::IpAddr;

use agentwire_protocol::api::{Login, LoginMethod, Page, Timestamp};
use serde_json::json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{Window, Word, audit::Entry, storable};
use crate::{
    auth::tokens::RefreshToken,
    authorize::{Authorized, ManageAccount},
    error::{Error, Result},
};

/// A login that is not refreshed for this long ends.
pub const IDLE_DAYS: i32 = 30;
/// Two tabs may refresh at once, and a phone may lose the answer, so the last token but one works this long.
const GRACE_SECONDS: f64 = 30.0;
const MAX_USER_AGENT_CHARS: usize = 300;

pub struct Device {
    pub user_agent: Option<String>,
    pub address: Option<IpAddr>,
}

/// What a new login rests on.
pub enum Proof {
    /// The hash that the password was checked against.
    Password(String),
    Link,
    /// The provider is asked again at `until`.
    Sso {
        until: Timestamp,
    },
    /// The login that showed the code. The new one lasts no longer than that could.
    Pairing(Uuid),
}

/// Nothing if the proof was overtaken while it was checked: by a new password, say, or by offboarding.
pub async fn create(db: &PgPool, user: Uuid, proof: Proof, device: &Device) -> Result<Option<RefreshToken>> {
    let (method, password_hash, until, parent) = match proof {
        Proof::Password(hash) => (LoginMethod::Password, Some(hash), None, None),
        Proof::Link => (LoginMethod::Link, None, None, None),
        Proof::Sso { until } => (LoginMethod::Sso, None, Some(until), None),
        Proof::Pairing(parent) => (LoginMethod::Pairing, None, None, Some(parent)),
    };
    let login = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    // Whatever ends a user's logins updates this row first. So it either sees the new login, or is seen below.
    sqlx::query!("SELECT id FROM users WHERE id = $1 FOR SHARE", user).fetch_one(&mut *transaction).await?;
    let created = sqlx::query!(
        "INSERT INTO logins (id, user_id, method, user_agent, address, ends_at, expires_at)
         SELECT $1, users.id, $3, $4, $5, least($6, parent.ends_at),
                least($6, parent.ends_at, now() + make_interval(days => $7))
         FROM users LEFT JOIN logins parent ON parent.id = $8 AND parent.expires_at > now()
         WHERE users.id = $2 AND NOT disabled AND parent.id IS NOT DISTINCT FROM $8
           AND ($9::text IS NULL OR password_hash = $9)",
        login,
        user,
        method.to_string(),
        device.user_agent.as_deref().map(|text| storable(text, MAX_USER_AGENT_CHARS)),
        device.address.map(|address| address.to_string()),
        until,
        IDLE_DAYS,
        parent,
        password_hash,
    );
    if created.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Ok(None);
    }
    let entry = Entry::of_user(user, "login.created", login, device.address);
    Entry { details: json!({"method": method}), ..entry }.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(Some(RefreshToken { login, generation: 0 }))
}

/// The next token. An outdated one means that it was copied, and ends the login.
pub async fn rotate(db: &PgPool, presented: RefreshToken, address: Option<IpAddr>) -> Result<Option<RefreshToken>> {
    let generation = sqlx::query_scalar!(
        "UPDATE logins SET generation = $2 + 1, expires_at = least(ends_at, now() + make_interval(days => $3)),
                           refreshed_at = CASE WHEN generation = $2 THEN now() ELSE refreshed_at END, address = $5
         WHERE id = $1 AND expires_at > now()
           AND (generation = $2 OR generation = $2 + 1 AND refreshed_at > now() - make_interval(secs => $4))
         RETURNING generation",
        presented.login,
        presented.generation,
        IDLE_DAYS,
        GRACE_SECONDS,
        address.map(|address| address.to_string()),
    )
    .fetch_optional(db)
    .await?;
    if generation.is_none() {
        end(db, presented.login, "login.refresh_refused", address).await?;
    }
    Ok(generation.map(|generation| RefreshToken { login: presented.login, generation }))
}

/// For whoever has shown one of this login's tokens.
pub async fn end(db: &PgPool, login: Uuid, action: &'static str, address: Option<IpAddr>) -> Result<()> {
    let mut transaction = db.begin().await?;
    let ended = sqlx::query_scalar!("DELETE FROM logins WHERE id = $1 RETURNING user_id", login);
    if let Some(user) = ended.fetch_optional(&mut *transaction).await? {
        Entry::of_user(user, action, login, address).record(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}

/// Newest first.
pub async fn list(db: &PgPool, by: &Authorized<ManageAccount>, window: &Window<Uuid>) -> Result<Page<Login>> {
    let rows = sqlx::query!(
        r#"SELECT id, method AS "method: Word<LoginMethod>", user_agent, address, created_at, refreshed_at
           FROM logins WHERE user_id = $1 AND expires_at > now() AND id < $2 ORDER BY id DESC LIMIT $3"#,
        by.user_id(),
        window.after.unwrap_or(Uuid::max()),
        window.rows(),
    );
    Ok(window.page(
        rows.fetch_all(db).await?,
        |row| row.id,
        |row| Login {
            id: row.id,
            current: by.caller().login() == Some(row.id),
            method: row.method.0,
            user_agent: row.user_agent,
            address: row.address,
            created_at: row.created_at,
            last_seen_at: row.refreshed_at,
        },
    ))
}

pub async fn revoke(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal = sqlx::query!("DELETE FROM logins WHERE user_id = $1 AND id = $2", by.user_id(), id);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("login"));
    }
    Entry::by(by, "login.revoked", id, json!({})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn revoke_others(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<()> {
    let mut transaction = db.begin().await?;
    let count = end_all_but(&mut transaction, by.user_id(), by.caller().login()).await?;
    Entry::by(by, "login.others_revoked", by.user_id(), json!({"count": count})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// Says how many ended.
pub(super) async fn end_all_but(transaction: &mut PgConnection, user: Uuid, kept: Option<Uuid>) -> Result<u64> {
    // Waits for a login that is being created.
    sqlx::query!("SELECT id FROM users WHERE id = $1 FOR NO KEY UPDATE", user).fetch_one(&mut *transaction).await?;
    let removal = sqlx::query!("DELETE FROM logins WHERE user_id = $1 AND id IS DISTINCT FROM $2", user, kept);
    Ok(removal.execute(transaction).await?.rows_affected())
}

//! Signed-in devices, and the rotation of their refresh tokens.

use std::net::IpAddr;

use sqlx::PgPool;
use uuid::Uuid;

use super::{audit::Entry, storable};
use crate::{auth::tokens::RefreshToken, error::Result};

/// A login that is not refreshed for this long ends.
pub const IDLE_DAYS: i32 = 30;
/// Two tabs may refresh at once, and a phone may lose the answer, so the last token but one works this long.
const GRACE_SECONDS: f64 = 30.0;
const MAX_USER_AGENT_CHARS: usize = 300;

pub async fn create(
    db: &PgPool,
    user: Uuid,
    user_agent: Option<&str>,
    address: Option<IpAddr>,
) -> Result<RefreshToken> {
    let login = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO logins (id, user_id, user_agent, expires_at) VALUES ($1, $2, $3, now() + make_interval(days => $4))",
        login,
        user,
        user_agent.map(|text| storable(text, MAX_USER_AGENT_CHARS)),
        IDLE_DAYS,
    )
    .execute(&mut *transaction)
    .await?;
    Entry::of_user(user, "login.created", login, address).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(RefreshToken { login, generation: 0 })
}

/// The next token. An outdated one means that it was copied, and ends the login.
pub async fn rotate(db: &PgPool, presented: RefreshToken, address: Option<IpAddr>) -> Result<Option<RefreshToken>> {
    let generation = sqlx::query_scalar!(
        "UPDATE logins SET generation = $2 + 1, expires_at = now() + make_interval(days => $3),
                           refreshed_at = CASE WHEN generation = $2 THEN now() ELSE refreshed_at END
         WHERE id = $1 AND expires_at > now()
           AND (generation = $2 OR generation = $2 + 1 AND refreshed_at > now() - make_interval(secs => $4))
         RETURNING generation",
        presented.login,
        presented.generation,
        IDLE_DAYS,
        GRACE_SECONDS,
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

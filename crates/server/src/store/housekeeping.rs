//! Removes rows that can no longer be used.

use sqlx::PgPool;

use super::{Lock, audit_log, deliveries, lock};
use crate::error::Result;

/// Twice the longest life of a permission request, so that a retry can always rejoin one.
const IDEMPOTENCY_HOURS: i32 = 48;

pub async fn sweep(db: &PgPool) -> Result<()> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Housekeeping).await?;
    sqlx::query!(
        "WITH logins AS (DELETE FROM logins WHERE expires_at < now()),
              allowances AS (DELETE FROM sign_in_allowances WHERE full_at < now()),
              turns AS (DELETE FROM idempotency_turns WHERE taken_at < now() - make_interval(hours => $1)),
              links AS (DELETE FROM one_time_links WHERE expires_at < now())
         DELETE FROM idempotency_keys WHERE created_at < now() - make_interval(hours => $1)",
        IDEMPOTENCY_HOURS
    )
    .execute(&mut *transaction)
    .await?;
    transaction.commit().await?;
    deliveries::remove_expired(db).await?;
    audit_log::remove_expired(db).await
}

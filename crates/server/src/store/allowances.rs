//! Tries at signing in, counted over all replicas.

use sqlx::PgPool;

use crate::error::Result;

/// False if the allowance is used up. It holds a minute's worth, and one try comes back every `step_seconds`.
pub async fn spend(db: &PgPool, key_hash: &[u8], step_seconds: f64) -> Result<bool> {
    let spent = sqlx::query!(
        "INSERT INTO sign_in_allowances AS kept VALUES ($1, clock_timestamp() + make_interval(secs => $2))
         ON CONFLICT (key_hash) DO UPDATE SET full_at = greatest(kept.full_at, clock_timestamp()) + make_interval(secs => $2)
         WHERE kept.full_at + make_interval(secs => $2) <= clock_timestamp() + interval '1 minute'",
        key_hash,
        step_seconds,
    );
    Ok(spent.execute(db).await?.rows_affected() == 1)
}

//! `Idempotency-Key`: a retried call finds what its first try created.

use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use crate::error::{Code, Error, Result};

/// A key, bound to its caller and to the call's route and body.
pub struct Attempt {
    pub caller: Uuid,
    pub key: String,
    pub fingerprint: Vec<u8>,
}

/// What an earlier try created, for a call that must know before it does its work. It binds nothing.
pub async fn peek(db: &PgPool, attempt: Option<&Attempt>) -> Result<Option<Uuid>> {
    // The transaction is never committed.
    match attempt {
        Some(_) => earlier_id(&mut *db.begin().await?, attempt, Uuid::nil()).await,
        None => Ok(None),
    }
}

/// Binds the key to `new_id`, or returns the id that an earlier try created.
///
/// Call it in the transaction that creates the row: a racing try then waits here for the outcome, and a call that
/// fails leaves the key unused.
pub async fn earlier_id(
    transaction: &mut PgConnection,
    attempt: Option<&Attempt>,
    new_id: Uuid,
) -> Result<Option<Uuid>> {
    let Some(attempt) = attempt else {
        return Ok(None);
    };
    let bound = sqlx::query!(
        "INSERT INTO idempotency_keys (caller_id, key, fingerprint, created_id) VALUES ($1, $2, $3, $4)
         ON CONFLICT (caller_id, key) DO UPDATE SET key = excluded.key RETURNING fingerprint, created_id",
        attempt.caller,
        attempt.key,
        attempt.fingerprint,
        new_id,
    )
    .fetch_one(transaction)
    .await?;
    if bound.fingerprint != attempt.fingerprint {
        let detail = "This Idempotency-Key was already used for a different call. Use a new key.";
        return Err(Error::new(Code::IdempotencyKeyReused, detail));
    }
    Ok(Some(bound.created_id).filter(|&id| id != new_id))
}

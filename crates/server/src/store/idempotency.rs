//! `Idempotency-Key`: a retried call finds what its first try created.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
};

use sqlx::{PgConnection, PgPool};
use tokio::sync::{Mutex as Turn, OwnedMutexGuard};
use uuid::Uuid;

use crate::error::{Code, Error, Result};

/// A key, bound to its caller and to the call's route and body.
pub struct Attempt {
    pub caller: Uuid,
    pub key: String,
    pub fingerprint: Vec<u8>,
}

/// The tries that this replica is working on, for calls that work for long before their transaction.
///
/// A lock in Postgres would hold a connection for all that time. Tries on two replicas still create only once.
#[derive(Default)]
pub struct UnderWay(Mutex<HashMap<CallersKey, Weak<Turn<()>>>>);

type CallersKey = (Uuid, String);

impl UnderWay {
    /// Waits until no other try with this key is under way.
    pub async fn turn(&self, attempt: Option<&Attempt>) -> Option<OwnedMutexGuard<()>> {
        let key = attempt.map(|attempt| (attempt.caller, attempt.key.clone()))?;
        let turn = {
            let mut turns = self.0.lock().expect("nothing panics while it holds the map");
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key, Arc::downgrade(&turn));
            turn
        };
        Some(turn.lock_owned().await)
    }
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

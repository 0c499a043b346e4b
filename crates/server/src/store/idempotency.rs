//! `Idempotency-Key`: a retried call finds what its first try created.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, Weak},
    time::Duration,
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

/// A replica that has held a turn for longer has failed to give it back.
const MAX_TURN_SECONDS: f64 = 120.0;
const TURN_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The tries that are being worked on, for calls that work for long before their transaction.
///
/// A lock in Postgres would hold a connection for all that time. So tries queue here, and replicas for a row.
#[derive(Default)]
pub struct UnderWay(Mutex<HashMap<CallersKey, Weak<Turn<()>>>>);

type CallersKey = (Uuid, String);

impl UnderWay {
    /// Waits until no other try with this key is under way.
    pub async fn turn(&self, db: &PgPool, replica: i32, attempt: Option<&Attempt>) -> Result<Option<HeldTurn>> {
        let Some(key) = attempt.map(|attempt| (attempt.caller, attempt.key.clone())) else { return Ok(None) };
        let turn = {
            let mut turns = self.0.lock().expect("nothing panics while it holds the map");
            turns.retain(|_, turn| turn.strong_count() > 0);
            let turn = turns.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            turns.insert(key.clone(), Arc::downgrade(&turn));
            turn
        };
        let held = HeldTurn { db: db.clone(), replica, key, here: Some(turn.lock_owned().await) };
        while !held.take().await? {
            tokio::time::sleep(TURN_POLL_INTERVAL).await;
        }
        Ok(Some(held))
    }
}

pub struct HeldTurn {
    db: PgPool,
    replica: i32,
    key: CallersKey,
    here: Option<OwnedMutexGuard<()>>,
}

impl HeldTurn {
    async fn take(&self) -> Result<bool> {
        let taken = sqlx::query!(
            "INSERT INTO idempotency_turns AS held (caller_id, key, replica) VALUES ($1, $2, $3)
             ON CONFLICT (caller_id, key) DO UPDATE SET replica = $3, taken_at = now()
             WHERE held.replica = $3 OR held.taken_at < now() - make_interval(secs => $4)
                OR held.replica NOT IN (SELECT live_replicas())",
            self.key.0,
            self.key.1,
            self.replica,
            MAX_TURN_SECONDS,
        );
        Ok(taken.execute(&self.db).await?.rows_affected() == 1)
    }
}

impl Drop for HeldTurn {
    fn drop(&mut self) {
        let (db, replica, (caller, key), here) = (self.db.clone(), self.replica, self.key.clone(), self.here.take());
        tokio::spawn(async move {
            let release = sqlx::query!(
                "DELETE FROM idempotency_turns WHERE caller_id = $1 AND key = $2 AND replica = $3",
                caller,
                key,
                replica
            );
            release.execute(&db).await.ok();
            drop(here);
        });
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

//! Which servers live. Each holds advisory locks on its listening connection, so they end when it does.

use std::sync::OnceLock;

use anyhow::ensure;
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use crate::error::Result;

/// This process, among those that share the database.
pub struct Replica {
    pub id: i32,
    place: OnceLock<i32>,
}

impl Default for Replica {
    fn default() -> Self {
        // 0 is nobody.
        Self { id: lock_key(Uuid::new_v4().as_bytes()).max(1), place: OnceLock::new() }
    }
}

/// `pg_locks` shows a key without its sign.
fn lock_key(random: &[u8]) -> i32 {
    i32::from_be_bytes(random.first_chunk().copied().unwrap_or_default()) & i32::MAX
}

impl Replica {
    /// `hash` stands for this server's secret and for where its runners are.
    pub fn settle_in(&self, hash: &[u8]) {
        self.place.get_or_init(|| lock_key(hash));
    }

    /// It holds for as long as the connection does.
    pub async fn announce(&self, connection: impl PgExecutor<'_>) -> sqlx::Result<()> {
        let Some(&place) = self.place.get() else { return Ok(()) };
        sqlx::query!("SELECT announce_replica($1, $2)", self.id, place).execute(connection).await.map(drop)
    }

    /// A server that cannot see the others' runners would take every instance for ended.
    pub async fn check_others(&self, db: &PgPool) -> anyhow::Result<()> {
        let places = sqlx::query_scalar!("SELECT runner_places()").fetch_all(db).await?;
        ensure!(
            places.iter().all(|place| place.as_ref() == self.place.get()),
            "another server uses this database with other runners or another secret key; replicas share one data \
             directory, or in Kubernetes one key_file, namespace and name"
        );
        Ok(())
    }
}

pub async fn live(db: &PgPool) -> Result<Vec<i32>> {
    Ok(sqlx::query_scalar!(r#"SELECT live_replicas() AS "id!""#).fetch_all(db).await?)
}

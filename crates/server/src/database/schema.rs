//! Which schemas this version can work with.

use anyhow::{anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use sqlx::{
    PgConnection,
    migrate::{MigrateError, Migrator},
};

pub static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");

/// A migration that a database has had.
#[derive(Serialize, Deserialize)]
pub struct Applied {
    pub version: i64,
    checksum: String,
}

pub async fn applied(connection: &mut PgConnection) -> sqlx::Result<Vec<Applied>> {
    let is_set_up = sqlx::query_scalar("SELECT to_regclass('_sqlx_migrations') IS NOT NULL");
    if !is_set_up.fetch_one(&mut *connection).await? {
        return Ok(Vec::new());
    }
    let rows = sqlx::query_as::<_, (i64, Vec<u8>)>("SELECT version, checksum FROM _sqlx_migrations ORDER BY version");
    let rows = rows.fetch_all(connection).await?.into_iter();
    Ok(rows.map(|(version, checksum)| Applied { version, checksum: BASE64_STANDARD.encode(checksum) }).collect())
}

/// Refuses a schema that this version cannot bring up to its own. `what` has it.
pub fn check(applied: &[Applied], what: &str) -> anyhow::Result<()> {
    let (ours, known) = (env!("CARGO_PKG_VERSION"), MIGRATIONS.iter().map(|it| it.version).max().unwrap_or_default());
    for Applied { version, checksum } in applied.iter().rev() {
        let Some(migration) = MIGRATIONS.iter().find(|it| it.version == *version) else {
            bail!(
                "{what} has schema {version}, from a newer AgentWire, and this one ({ours}) knows schemas up to \
                 {known}; nothing was changed. Run the newer version, or restore a backup from before the upgrade"
            );
        };
        ensure!(
            *checksum == BASE64_STANDARD.encode(&migration.checksum),
            "{what} has another migration {version} than this build of AgentWire ({ours}); nothing was changed. Run \
             the build that made it"
        );
    }
    Ok(())
}

/// Replicas take turns, and each migration is one transaction.
pub async fn migrate(connection: &mut PgConnection) -> anyhow::Result<()> {
    let Err(error) = MIGRATIONS.run_direct(None, connection, false).await else { return Ok(()) };
    if matches!(error, MigrateError::VersionMissing(_) | MigrateError::VersionMismatch(_)) {
        check(&applied(connection).await?, "the database")?;
    }
    Err(anyhow!("cannot migrate the database: {error}"))
}

//! Reaching Postgres: the one at `DATABASE_URL`, or a private cluster.

pub mod cluster;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use sqlx::{
    ConnectOptions, Connection, PgPool,
    migrate::{MigrateError, Migrator},
    postgres::{PgConnectOptions, PgPoolOptions},
};

use self::cluster::Cluster;
use crate::{settings::Settings, state_dir::StateDir};

/// No connection is held while a request waits, so a few serve thousands of callers.
const MAX_CONNECTIONS: u32 = 16;
/// An outage is reported rather than waited out.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that was used this recently is not pinged first, which saves a round trip on a busy server.
const TRUSTED_IDLE_TIME: Duration = Duration::from_millis(200);

pub static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");
pub const TOO_NEW: &str = "a newer AgentWire has used this database; upgrade this one";

pub struct Database {
    pub pool: PgPool,
    cluster: Option<Cluster>,
}

impl Database {
    pub async fn open(settings: &Settings, dir: &Arc<StateDir>) -> anyhow::Result<Self> {
        let (options, cluster) = match &settings.database_url {
            Some(url) => (external(url).await?, None),
            None => {
                let cluster = Cluster::open(dir.clone(), settings.database_bin_dir.as_deref()).await?;
                (cluster.connect_options(), Some(cluster))
            }
        };
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(|connection, age| {
                Box::pin(async move { Ok(age.idle_for < TRUSTED_IDLE_TIME || connection.ping().await.is_ok()) })
            })
            .connect_lazy_with(options.disable_statement_logging());
        MIGRATIONS.run(&pool).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => anyhow!(TOO_NEW),
            other => anyhow!("cannot migrate the database: {other}"),
        })?;
        Ok(Self { pool, cluster })
    }

    /// Starts the private cluster again if it has died. An external database is its operator's to mend.
    pub async fn revive(&self) -> anyhow::Result<()> {
        match &self.cluster {
            Some(cluster) => cluster.ensure_running().await,
            None => Ok(()),
        }
    }
}

pub async fn external(url: &str) -> anyhow::Result<PgConnectOptions> {
    let options: PgConnectOptions =
        url.parse().context("DATABASE_URL is not like postgres://USER:PASSWORD@HOST:5432/DATABASE")?;
    let cause = match tokio::time::timeout(CONNECT_TIMEOUT, options.connect()).await {
        Ok(Ok(connection)) => return Ok(connection.close().await.map(|()| options)?),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "no answer".to_owned(),
    };
    let (host, port) = (options.get_host(), options.get_port());
    Err(anyhow!(
        "cannot reach the database at {host}:{port} ({cause}); correct DATABASE_URL, or unset it to use a private database"
    ))
}

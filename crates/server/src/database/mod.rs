//! Reaching Postgres: the one at `DATABASE_URL`, or a private cluster.

pub mod cluster;
pub mod echo;
pub mod schema;
mod silence;

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use sqlx::{
    Acquire, ConnectOptions, Connection, PgPool,
    postgres::{PgConnectOptions, PgListener, PgNotification, PgPoolOptions},
};

use self::cluster::Cluster;
use crate::{settings::Settings, state_dir::StateDir};

/// No connection is held while a request waits, so a few serve thousands of callers.
const MAX_CONNECTIONS: u32 = 16;
/// An outage is reported rather than waited out.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A connection that was used this recently is not pinged first, which saves a round trip on a busy server.
const TRUSTED_IDLE_TIME: Duration = Duration::from_millis(200);
/// Planning a list takes longer than running it, so each statement is planned once: see `store`. The page cost is an
/// SSD's, and compiling a query or starting workers for it takes longer than any of ours runs.
const PLANNER_SETTINGS: &str = "SET plan_cache_mode = force_generic_plan; SET random_page_cost = 1.1; SET jit = off; SET max_parallel_workers_per_gather = 0";

pub struct Database {
    pub pool: PgPool,
    pub replica: crate::store::replicas::Replica,
    cluster: Option<Cluster>,
}

impl Database {
    pub async fn open(settings: &Settings, dir: &Arc<StateDir>) -> anyhow::Result<Self> {
        let (options, cluster) = match &settings.database_url {
            Some(url) => {
                let options = external(url).await?;
                echo::check(&options).await?;
                (options, None)
            }
            None => {
                let cluster = Cluster::open(dir.clone(), settings.database_bin_dir.as_deref()).await?;
                (cluster.connect_options(), Some(cluster))
            }
        };
        let is_external = cluster.is_none();
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS)
            .acquire_timeout(CONNECT_TIMEOUT)
            .test_before_acquire(false)
            .before_acquire(move |connection, age| {
                Box::pin(async move {
                    Ok(match age.idle_for < TRUSTED_IDLE_TIME {
                        true => true,
                        false if is_external => silence::answers(connection).await,
                        false => connection.ping().await.is_ok(),
                    })
                })
            })
            .after_connect(move |connection, _| {
                Box::pin(async move {
                    sqlx::raw_sql(PLANNER_SETTINGS).execute(&mut *connection).await?;
                    if is_external {
                        sqlx::raw_sql(silence::SESSION_SETTINGS).execute(connection).await?;
                    }
                    Ok(())
                })
            })
            .connect_lazy_with(options.disable_statement_logging());
        schema::migrate(&mut *pool.acquire().await?).await?;
        Ok(Self { pool, replica: Default::default(), cluster })
    }

    /// Nothing once the connection is lost, and notifications with it.
    pub async fn next_notification(&self, listener: &mut PgListener) -> Option<PgNotification> {
        if self.cluster.is_some() {
            return listener.try_recv().await.ok()?;
        }
        loop {
            if let Ok(received) = tokio::time::timeout(silence::QUIET_TIME, listener.try_recv()).await {
                return received.ok()?;
            }
            self.unless_silent(async { Ok(listener.acquire().await?.ping().await?) }).await.ok()?;
        }
    }

    /// For an exchange that takes no time. If it gets no answer, all connections are taken for dead.
    pub async fn unless_silent<T>(&self, exchange: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        tokio::time::timeout(silence::ANSWER_TIMEOUT, exchange).await.unwrap_or_else(|_| {
            if self.cluster.is_none() {
                tracing::warn!("the database does not answer; closing every connection to it");
                silence::hang_up(self.pool.connect_options().get_port());
            }
            Err(anyhow!("no answer"))
        })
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
    // PgBouncer refuses a client that sends this, and since Postgres 12 the default is exact.
    let options = options.extra_float_digits(None);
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

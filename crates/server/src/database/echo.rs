//! Whether notifications get through. Behind a pooler in transaction mode every query works, and nothing is ever woken.

use std::time::Duration;

use anyhow::Context;
use sqlx::{
    ConnectOptions, Connection, Executor,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};

const CHANNEL: &str = "agentwire_echo";
/// It takes a millisecond, and only a start that is going to fail waits longer.
const PATIENCE: Duration = Duration::from_secs(10);

pub async fn check(options: &PgConnectOptions) -> anyhow::Result<()> {
    let echo = async {
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(options.clone());
        let (mut listener, mut sender) = tokio::try_join!(PgListener::connect_with(&pool), options.connect())?;
        listener.listen(CHANNEL).await?;
        sender.execute(sqlx::AssertSqlSafe(format!("NOTIFY {CHANNEL}"))).await?;
        sender.close().await?;
        anyhow::Ok(tokio::time::timeout(PATIENCE, listener.recv()).await.context("none came")??)
    };
    echo.await.map(drop).context(
        "the database passes on no notifications; DATABASE_URL must name the primary itself, or a pooler in session mode",
    )
}

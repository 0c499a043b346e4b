//! Totals for the metrics. They name nobody.

use sqlx::PgPool;

use crate::error::Result;

pub struct Census {
    pub users: i64,
    pub pending_requests: i64,
    pub oldest_pending_seconds: i64,
    pub pending_deliveries: i64,
    pub database_bytes: i64,
    pub instances: Vec<Group>,
}

pub struct Group {
    pub location: String,
    pub status: String,
    pub state: String,
    pub count: i64,
}

pub async fn take(db: &PgPool) -> Result<Census> {
    let totals = sqlx::query!(
        r#"SELECT (SELECT count(*) FROM users WHERE NOT disabled) AS "users!", count(*) AS "pending!",
                  coalesce(extract(epoch FROM now() - min(created_at)), 0)::bigint AS "oldest!",
                  (SELECT count(*) FROM deliveries WHERE status = 'pending') AS "deliveries!",
                  pg_database_size(current_database()) AS "bytes!"
           FROM permission_requests WHERE status = 'pending'"#
    )
    .fetch_one(db)
    .await?;
    let instances = sqlx::query_as!(
        Group,
        r#"SELECT location, status, state, count(*) AS "count!" FROM instances WHERE live GROUP BY 1, 2, 3"#
    );
    Ok(Census {
        users: totals.users,
        pending_requests: totals.pending,
        oldest_pending_seconds: totals.oldest,
        pending_deliveries: totals.deliveries,
        database_bytes: totals.bytes,
        instances: instances.fetch_all(db).await?,
    })
}

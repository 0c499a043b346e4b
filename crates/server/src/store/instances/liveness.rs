//! Ending the rows of instances that no runner has, while other replicas may be starting new ones.

use agentwire_protocol::api::Timestamp;
use sqlx::PgPool;
use uuid::Uuid;

use super::short;
use crate::{
    authorize::{Owner, RunnerOf},
    error::Result,
};

/// Whose runners every server stays linked to.
pub async fn owners_of_live(db: &PgPool) -> Result<Vec<Uuid>> {
    let owners = sqlx::query_scalar!(
        "SELECT DISTINCT owner_id FROM instances WHERE live AND location = 'hosted' AND wanted IS NULL"
    );
    Ok(owners.fetch_all(db).await?)
}

/// What a runner must hold unless it has ended. It is read before the runner is asked, so it has nothing that came
/// about after the runner's answer.
pub struct Expected {
    pub at: Timestamp,
    ids: Vec<Uuid>,
    runs: Vec<i32>,
}

/// The caller is the replica `me`, and is starting none of this user's instances.
pub async fn expected(db: &PgPool, runner: RunnerOf, me: i32) -> Result<Expected> {
    let expected = sqlx::query_as!(
        Expected,
        r#"SELECT now() AS "at!", coalesce(array_agg(id), '{}') AS "ids!", coalesce(array_agg(run), '{}') AS "runs!"
           FROM instances WHERE owner_id = $1 AND live AND location = 'hosted' AND wanted IS NULL
             AND (revision > 0 OR started_by = $2 OR started_by NOT IN (SELECT live_replicas()))"#,
        runner.owner_id(),
        me,
    );
    Ok(expected.fetch_one(db).await?)
}

/// Ends those that the runner does not have. `cause` is why it ended, where that is known.
pub async fn end_all_but(db: &PgPool, expected: &Expected, live: &[Uuid], cause: Option<&str>) -> Result<()> {
    if expected.ids.is_empty() {
        return Ok(());
    }
    let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
    sqlx::query!(
        "WITH reached AS (UPDATE instances SET status = 'running', status_message = NULL
                          WHERE id = ANY($1) AND id = ANY($3) AND status = 'unreachable')
         UPDATE instances SET status = 'stopped', state = 'unknown', state_since = now(), status_message = $4
         WHERE (id, run) IN (SELECT * FROM unnest($1::uuid[], $2::integer[])) AND live AND id <> ALL($3)",
        &expected.ids,
        &expected.runs,
        live,
        short(&format!("Its runner ended{cause}. Restart the instance to go on.")),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The next link, or the next report, takes this back.
pub async fn mark_unreachable(db: &PgPool, runner: RunnerOf, why: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'unreachable', status_message = $2
         WHERE owner_id = $1 AND live AND location = 'hosted' AND status = 'running'",
        runner.owner_id(),
        short(why),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Ends the runs that no runner has reported, and whose replica is none of `living`, nor lives now.
pub async fn end_orphans(db: &PgPool, living: &[i32]) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'stopped',
                              status_message = 'Its server ended while starting it. Restart the instance to go on.'
         WHERE live AND location = 'hosted' AND revision = 0
           AND started_by <> ALL($1) AND started_by NOT IN (SELECT live_replicas())",
        living,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A run of which its runner has said nothing.
pub struct Unreported {
    pub owner_id: Uuid,
    pub id: Uuid,
    run: i32,
}

/// Of those that the replica `me` has begun to start.
pub async fn unreported(db: &PgPool, me: i32) -> Result<Vec<Unreported>> {
    let starts = sqlx::query_as!(
        Unreported,
        "SELECT owner_id, id, run FROM instances
         WHERE live AND location = 'hosted' AND revision = 0 AND wanted IS NULL AND started_by = $1",
        me,
    );
    Ok(starts.fetch_all(db).await?)
}

pub async fn end_abandoned(db: &PgPool, start: &Unreported) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'stopped',
                              status_message = 'An outage of the database cut its start short. Restart it to go on.'
         WHERE id = $1 AND run = $2 AND revision = 0 AND live",
        start.id,
        start.run,
    )
    .execute(db)
    .await?;
    Ok(())
}

//! What really became of a call whose gate did not wait for the server's verdict.

use sqlx::PgPool;
use uuid::Uuid;

use crate::{
    authorize::{Owner, RunnerOf},
    error::Result,
};

/// A person answered the agent's own dialog.
pub async fn answered_in_terminal(db: &PgPool, runner: RunnerOf, ask: Uuid, granted: bool) -> Result<()> {
    settle_in_terminal(db, runner, ask, granted).await?;
    correct(db, runner, ask, granted).await
}

/// Changes nothing if another decision came first.
pub async fn settle_in_terminal(db: &PgPool, runner: RunnerOf, ask: Uuid, granted: bool) -> Result<()> {
    sqlx::query!(
        "UPDATE permission_requests
         SET status = CASE WHEN $3 THEN 'granted' ELSE 'denied' END, rule = 'terminal', settled_at = now(),
             reason = 'It was answered in the terminal.'
         WHERE owner_id = $1 AND id = $2 AND status = 'pending' AND source = 'gate'",
        runner.owner_id(),
        ask,
        granted,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A settled request never changes, so an outcome that differs from its decision is an audit event of its own.
pub async fn correct(db: &PgPool, runner: RunnerOf, ask: Uuid, ran: bool) -> Result<()> {
    sqlx::query!(
        "INSERT INTO audit_events (action, owner_id, subject_id, instance_id, details)
         SELECT 'permission.overtaken', owner_id, id, instance_id,
                jsonb_build_object('operation', operation, 'ran', $3::boolean)
         FROM permission_requests AS request
         WHERE owner_id = $1 AND id = $2 AND source = 'gate' AND (status = 'granted') <> $3
           AND rule IS DISTINCT FROM 'terminal'
           AND NOT EXISTS (SELECT FROM audit_events
                           WHERE owner_id = $1 AND subject_id = request.id AND action = 'permission.overtaken')",
        runner.owner_id(),
        ask,
        ran,
    )
    .execute(db)
    .await?;
    Ok(())
}

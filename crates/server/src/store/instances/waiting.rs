//! Instances that wait for their owner's pod. Such a row holds the request, and has no path yet.

use agentwire_protocol::api::NewInstance;
use serde_json::json;
use sqlx::{PgPool, types::Json};

use super::{Draft, set_runs_as, short};
use crate::{
    authorize::{DriveInstances, OnInstance, Right},
    error::{Code, Error, Result},
    keys::hash_secret,
    store::limits,
};

type Driven = OnInstance<DriveInstances>;

fn no_longer_waiting() -> Error {
    Error::new(Code::Conflict, "Another call has just stopped, restarted or deleted this instance.")
}

/// Tells the owner what this run waits for, or why a restart could not begin.
pub async fn explain(db: &PgPool, on: &Driven, why: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status_message = $3
         WHERE id = $1 AND run = $2 AND live = (wanted IS NOT NULL) AND status_message IS DISTINCT FROM $3",
        on.row().id,
        on.row().run,
        short(why),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// False if it has got its runner meanwhile.
pub async fn stop<R: Right>(db: &PgPool, on: &OnInstance<R>) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE instances SET status = 'stopped', status_message = NULL WHERE id = $1 AND wanted IS NOT NULL",
        on.row().id
    );
    Ok(update.execute(db).await?.rows_affected() == 1)
}

/// Begins the next run of one that has never had a runner. Gives its request.
pub async fn begin_again(db: &PgPool, on: &Driven, replica: i32) -> Result<NewInstance> {
    let mut transaction = db.begin().await?;
    limits::check_room(&mut transaction, on, Some(on.row().id)).await?;
    let wanted = sqlx::query_scalar!(
        r#"UPDATE instances SET run = run + 1, status = 'starting', status_message = NULL, started_by = $3
           WHERE id = $1 AND run = $2 AND wanted IS NOT NULL AND deleted_at IS NULL
           RETURNING wanted AS "wanted!: Json<NewInstance>""#,
        on.row().id,
        on.row().run,
        replica,
    );
    let Json(wanted) = wanted.fetch_optional(&mut *transaction).await?.ok_or_else(no_longer_waiting)?;
    super::audit(on, "instance.restarted").record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(wanted)
}

/// Fills in what only the runner could say.
pub async fn place(db: &PgPool, on: &Driven, draft: &Draft<'_>) -> Result<()> {
    let mut transaction = db.begin().await?;
    let update = sqlx::query!(
        "UPDATE instances SET wanted = NULL, status_message = NULL, agent_type = $3, path = $4, capabilities = $5,
                              token_hash = $6, project_id = $7, branch = $8, base = $9, sets_up = $10, choices = $11
         WHERE id = $1 AND run = $2 AND live AND wanted IS NOT NULL",
        on.row().id,
        on.row().run,
        draft.runs_as.agent_type,
        short(draft.path),
        Json(draft.capabilities) as _,
        hash_secret(draft.token),
        draft.site.project.as_ref().map(|project| project.id),
        draft.site.branch.as_deref().map(short),
        draft.site.base.as_deref().map(short),
        draft.site.sets_up,
        json!(draft.choices),
    );
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(no_longer_waiting());
    }
    set_runs_as(&mut transaction, on.row().id, draft.runs_as).await?;
    Ok(transaction.commit().await?)
}

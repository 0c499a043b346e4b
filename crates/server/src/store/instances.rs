//! Instances. The runner knows what is running; these rows follow its reports.

pub mod external;
mod liveness;
mod reading;
pub mod waiting;
pub mod workers;

use agentwire_protocol::{
    api::{Capabilities, Choices, NewInstance, Outcome, Preview, Turn},
    runner::Report,
};
use serde_json::json;
use sqlx::{PgConnection, PgExecutor, PgPool, types::Json};
use uuid::Uuid;

pub use self::{liveness::*, reading::*};
use super::{
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    json_text, limits, storable,
};
use crate::{
    authorize::{Authorized, DriveInstances, OnInstance, Owner, Right, RunnerOf, SteerInstances},
    error::{Code, Error, Result},
    keys::hash_secret,
    projects::Site,
};

/// A runner is not trusted to keep its texts short. This holds a screenful.
const MAX_REPORTED_CHARS: usize = 8192;
/// This holds any real last message.
const MAX_MESSAGE_CHARS: usize = 65_536;
const MAX_WARNINGS: usize = 20;

pub struct Draft<'a> {
    pub id: Uuid,
    pub name: &'a str,
    pub choices: &'a Choices,
    pub runs_as: &'a Preview,
    pub path: &'a str,
    pub site: &'a Site,
    pub login: bool,
    pub capabilities: Capabilities,
    pub token: &'a str,
    /// The one that starts it.
    pub replica: i32,
    /// The request, if it has to wait for its runner.
    pub wanted: Option<&'a NewInstance>,
}

/// Returns the instance that an earlier try created, if there is one, and then creates nothing.
pub async fn create(
    db: &PgPool,
    by: &Authorized<DriveInstances>,
    attempt: Option<&Attempt>,
    draft: &Draft<'_>,
) -> Result<Option<Uuid>> {
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, draft.id).await? {
        return Ok(Some(earlier));
    }
    limits::check_room(&mut transaction, by, None).await?;
    workers::check_room(&mut transaction, by).await?;
    sqlx::query!(
        "INSERT INTO instances (id, owner_id, name, agent_type, session_type, mode, path, capabilities, token_hash,
                                project_id, branch, base, sets_up, forked_from, choices, login, parent_id,
                                started_by, wanted)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19::text::json)",
        draft.id,
        by.user_id(),
        draft.name,
        draft.runs_as.agent_type,
        draft.runs_as.session_type.as_str(),
        draft.runs_as.mode.as_str(),
        short(draft.path),
        Json(draft.capabilities) as _,
        hash_secret(draft.token),
        draft.site.project.as_ref().map(|project| project.id),
        draft.site.branch.as_deref().map(short),
        draft.site.base.as_deref().map(short),
        draft.site.sets_up,
        draft.site.forked_from,
        json!(draft.choices),
        draft.login,
        by.confined_to(),
        draft.replica,
        draft.wanted.map(json_text).transpose()?,
    )
    .execute(&mut *transaction)
    .await?;
    set_runs_as(&mut transaction, draft.id, draft.runs_as).await?;
    let Preview { agent_type, mode, roles, .. } = draft.runs_as;
    let details = json!({"name": draft.name, "agent_type": agent_type, "mode": mode, "roles": roles});
    Entry::by(by, "instance.created", draft.id, details).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(None)
}

pub async fn begin_next_run(
    db: &PgPool,
    on: &OnInstance<DriveInstances>,
    runs_as: &Preview,
    capabilities: Capabilities,
    token: &str,
    replica: i32,
) -> Result<()> {
    let mut transaction = db.begin().await?;
    limits::check_room(&mut transaction, on, Some(on.row().id)).await?;
    let update = sqlx::query!(
        "UPDATE instances SET run = run + 1, revision = 0, status = 'starting', status_message = NULL, state = 'unknown',
                              state_since = now(), gate = 'none', warnings = '{}', exit_code = NULL,
                              turns_before = latest_turn, capabilities = $3, token_hash = $4, started_by = $5
         WHERE id = $1 AND run = $2 AND NOT live AND deleted_at IS NULL",
        on.row().id,
        on.row().run,
        Json(capabilities) as _,
        hash_secret(token),
        replica,
    );
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::Conflict, "Another call has just restarted or deleted this instance."));
    }
    set_runs_as(&mut transaction, on.row().id, runs_as).await?;
    let details = json!({"name": on.row().name, "mode": runs_as.mode, "roles": runs_as.roles});
    Entry::by(on.by(), "instance.restarted", on.row().id, details).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

async fn set_runs_as(transaction: &mut PgConnection, id: Uuid, runs_as: &Preview) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET session_type = $2, mode = $3, roles = $4, tool_limits = $5, voice = $6, model = $7,
                              start_warnings = $8
         WHERE id = $1",
        id,
        runs_as.session_type.as_str(),
        runs_as.mode.as_str(),
        &runs_as.roles,
        json!(runs_as.tools),
        runs_as.voice.as_deref().map(short),
        runs_as.model.as_deref().map(short),
        &runs_as.warnings.iter().take(MAX_WARNINGS).map(|warning| short(warning)).collect::<Vec<_>>(),
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// Gives a stopped instance another working directory, and no conversation.
pub async fn relocate(db: &PgPool, on: &OnInstance<DriveInstances>, site: &Site, path: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let update = sqlx::query!(
        "UPDATE instances SET path = $3, branch = $4, base = $5, sets_up = $6, conversation = NULL, forked_from = NULL,
                              last_turn = NULL
         WHERE id = $1 AND path = $2 AND NOT live AND deleted_at IS NULL",
        on.row().id,
        on.row().path,
        short(path),
        site.branch.as_deref().map(short),
        site.base.as_deref().map(short),
        site.sets_up,
    );
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::Conflict, "Another call has just restarted, recreated or deleted this instance."));
    }
    audit(on, "instance.recreated").record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

fn short(text: &str) -> String {
    storable(text, MAX_REPORTED_CHARS)
}

pub async fn delete(db: &PgPool, on: &OnInstance<DriveInstances>) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "UPDATE instances SET status = 'stopped', deleted_at = now(), last_turn = NULL, glance = '{}', wanted = NULL
         WHERE id = $1",
        on.row().id
    )
    .execute(&mut *transaction)
    .await?;
    audit(on, "instance.deleted").record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub fn audit<R: Right>(on: &OnInstance<R>, action: &'static str) -> Entry {
    Entry::on(on, action, json!({"name": on.row().name}))
}

/// Tells an owner why a run that they did not stop has ended. False if it has a reason already.
pub async fn explain_stop(db: impl PgExecutor<'_>, id: Uuid, run: i32, why: &str) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE instances SET status_message = $3 WHERE id = $1 AND run = $2 AND NOT live AND status_message IS NULL",
        id,
        run,
        why,
    );
    Ok(update.execute(db).await?.rows_affected() == 1)
}

/// So that a `wait` right after a prompt waits for that prompt, even if its report is still on the way.
pub async fn note_turn(db: &PgPool, on: &OnInstance<SteerInstances>, turn: i32) -> Result<()> {
    sqlx::query!("UPDATE instances SET latest_turn = $2 WHERE id = $1 AND latest_turn < $2", on.row().id, turn)
        .execute(db)
        .await?;
    Ok(())
}

/// Does nothing for a report that is outdated, or about someone else's instance.
pub async fn apply(db: &PgPool, runner: RunnerOf, report: &Report) -> Result<()> {
    let last_turn = newest_turn(db, runner, report).await?.map(|turn| {
        let message = turn.message.as_ref().map(|text| text.chars().take(MAX_MESSAGE_CHARS).collect());
        json_text(&Turn { message, ..*turn })
    });
    let mut glance = report.glance.clone();
    for text in glance.dialog.iter_mut().chain(glance.todos.iter_mut().flat_map(|todos| &mut todos.current)) {
        *text = short(text);
    }
    sqlx::query!(
        "UPDATE instances SET revision = $4, status = $5, status_message = $6, state = $7, state_since = $8, gate = $9,
                              warnings = $10, exit_code = $11, latest_turn = greatest(latest_turn, $12),
                              last_turn = coalesce($13::text::json, last_turn), conversation = coalesce($14, conversation),
                              glance = $15::text::json
         WHERE owner_id = $1 AND id = $2 AND run = $3 AND revision < $4 AND deleted_at IS NULL",
        runner.owner_id(),
        report.instance,
        report.run,
        report.revision,
        report.status.as_str(),
        report.status_message.as_deref().map(short),
        report.state.as_str(),
        report.state_since,
        report.gate.as_str(),
        &report.warnings.iter().take(MAX_WARNINGS).map(|warning| short(warning)).collect::<Vec<_>>(),
        report.exit_code,
        report.latest_turn,
        last_turn.transpose()?,
        report.conversation.as_deref().map(short),
        json_text(&glance)?,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// The report's last turn, unless a later ending is stored. A new runner reports the end of a run from what the last
/// one saved, and a kill or a full disk may have kept that one from saving all that it had sent.
async fn newest_turn<'a>(db: &PgPool, runner: RunnerOf, report: &'a Report) -> Result<Option<&'a Turn>> {
    let Some(turn) = report.last_turn.as_ref().filter(|_| !report.status.is_live()) else {
        return Ok(report.last_turn.as_ref());
    };
    let stored = sqlx::query_scalar!(
        r#"SELECT last_turn AS "last_turn: Json<Turn>" FROM instances WHERE owner_id = $1 AND id = $2"#,
        runner.owner_id(),
        report.instance,
    );
    let is_later = |stored: Json<Turn>| stored.n > turn.n || stored.n == turn.n && turn.outcome == Outcome::Interrupted;
    Ok((!stored.fetch_optional(db).await?.flatten().is_some_and(is_later)).then_some(turn))
}

/// Ends a run that the runner has never reported.
pub async fn fail_start(db: &PgPool, on: &OnInstance<DriveInstances>, cause: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'error', status_message = $3
         WHERE id = $1 AND run = $2 AND revision = 0 AND (live OR wanted IS NULL)",
        on.row().id,
        on.row().run,
        short(cause),
    )
    .execute(db)
    .await?;
    Ok(())
}

//! Instances that run elsewhere. Their rows follow what they say of themselves.

use agentwire_protocol::{
    api::{Capabilities, Gate, Preview, SelfReport, Status, Todo, TodoProgress},
    runner::{Glance, Report},
};
use serde_json::json;
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use super::{InstanceRow, set_runs_as};
use crate::{
    authorize::{Authorized, DriveInstances, OnInstance, Owner, Right, RunnerOf},
    error::{Code, Error, Result},
    keys::hash_secret,
    store::{
        Lock,
        audit::Entry,
        idempotency::{Attempt, earlier_id},
        json_text, lock,
    },
};

/// More terminals than a person has open.
const MAX_LIVE_FOR_A_USER: i64 = 100;
/// A machine that has been silent for this long is not coming back to the same agent.
const GONE_AFTER_DAYS: i32 = 7;

pub struct Draft<'a> {
    pub name: &'a str,
    pub path: &'a str,
    pub external_id: Option<&'a str>,
    pub runs_as: &'a Preview,
    pub instructions: Option<&'a str>,
    pub capabilities: Capabilities,
    pub silence_limit_seconds: u32,
    pub token: &'a str,
    pub gate_key: &'a str,
}

/// A new instance, or the next run of the one that has this `external_id` or that an earlier try made.
pub async fn register(
    db: &PgPool,
    by: &Authorized<DriveInstances>,
    attempt: Option<&Attempt>,
    draft: &Draft<'_>,
) -> Result<Uuid> {
    let (mut transaction, owner) = (db.begin().await?, by.user_id());
    // Makes one user's registrations take turns.
    sqlx::query!("SELECT id FROM users WHERE id = $1 FOR NO KEY UPDATE", owner).fetch_one(&mut *transaction).await?;
    let known = sqlx::query_scalar!(
        "SELECT id FROM external_instances JOIN instances USING (id)
         WHERE owner_id = $1 AND external_id = $2 AND deleted_at IS NULL",
        owner,
        draft.external_id,
    );
    let id = known.fetch_optional(&mut *transaction).await?.unwrap_or_else(Uuid::now_v7);
    let id = earlier_id(&mut transaction, attempt, id).await?.unwrap_or(id);
    let others = sqlx::query!(
        r#"WITH replaced AS (
               UPDATE instances SET status = 'error', status_message = 'Another one has registered under its name.'
               WHERE owner_id = $1 AND name = $3 AND id <> $2 AND status = 'unreachable' AND location = 'external')
           SELECT count(*) AS "live!" FROM instances WHERE owner_id = $1 AND id <> $2 AND live AND location = 'external'"#,
        owner,
        id,
        draft.name,
    );
    if others.fetch_one(&mut *transaction).await?.live >= MAX_LIVE_FOR_A_USER {
        let detail = format!("{MAX_LIVE_FOR_A_USER} external instances are registered already: stop one first.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    let stored = sqlx::query!(
        "INSERT INTO instances AS known
             (id, owner_id, name, agent_type, session_type, mode, path, capabilities, token_hash, location, status)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 'external', 'running')
         ON CONFLICT (id) DO UPDATE
         SET name = $3, agent_type = $4, path = $7, capabilities = $8, token_hash = $9, run = known.run + 1, revision = 0,
             status = 'running', status_message = NULL, exit_code = NULL, state = 'unknown', state_since = now()
         WHERE known.deleted_at IS NULL",
        id,
        owner,
        draft.name,
        draft.runs_as.agent_type,
        draft.runs_as.session_type.as_str(),
        draft.runs_as.mode.as_str(),
        draft.path,
        Json(draft.capabilities) as _,
        hash_secret(draft.token),
    );
    if stored.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("instance"));
    }
    // The new gate key must not reach what the earlier one's gate waits for.
    sqlx::query!(
        "WITH cancelled AS (
             UPDATE permission_requests SET status = 'cancelled', settled_at = now(), reason = 'The instance registered again.'
             WHERE instance_id = $1 AND status = 'pending')
         INSERT INTO external_instances (id, external_id, gate_key_hash, silence_limit, instructions)
         VALUES ($1, $2, $3, make_interval(secs => $4), $5)
         ON CONFLICT (id) DO UPDATE
         SET gate_key_hash = $3, silence_limit = excluded.silence_limit, instructions = $5, reported_at = now()",
        id,
        draft.external_id,
        hash_secret(draft.gate_key),
        f64::from(draft.silence_limit_seconds),
        draft.instructions,
    )
    .execute(&mut *transaction)
    .await?;
    set_runs_as(&mut transaction, id, draft.runs_as).await?;
    let Preview { agent_type, mode, roles, .. } = draft.runs_as;
    let details =
        json!({"name": draft.name, "agent_type": agent_type, "mode": mode, "roles": roles, "path": draft.path});
    Entry::by(by, "instance.registered", id, details).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(id)
}

pub async fn has_gate_key<R: Right>(db: &PgPool, on: &OnInstance<R>, key: &str) -> Result<bool> {
    let found = sqlx::query_scalar!(
        "SELECT id FROM external_instances WHERE id = $1 AND gate_key_hash = $2",
        on.row().id,
        hash_secret(key)
    );
    Ok(found.fetch_optional(db).await?.is_some())
}

pub async fn instructions<R: Right>(db: &PgPool, on: &OnInstance<R>) -> Result<Option<String>> {
    Ok(sqlx::query_scalar!("SELECT instructions FROM external_instances WHERE id = $1", on.row().id)
        .fetch_one(db)
        .await?)
}

pub async fn todos<R: Right>(db: &PgPool, on: &OnInstance<R>) -> Result<Vec<Todo>> {
    let todos = sqlx::query_scalar!(
        r#"SELECT todos AS "todos: Json<Vec<Todo>>" FROM external_instances WHERE id = $1"#,
        on.row().id
    );
    Ok(todos.fetch_one(db).await?.0)
}

/// The instance's row changes only if the report is news.
pub async fn report<R: Right>(db: &PgPool, on: &OnInstance<R>, said: SelfReport) -> Result<()> {
    let heard = sqlx::query!(
        r#"UPDATE external_instances heard
           SET reported_at = now(), reports = heard.reports + 1, todos = coalesce($2::text::json, heard.todos)
           FROM external_instances earlier WHERE heard.id = $1 AND earlier.id = $1
           RETURNING heard.reports, heard.todos::text <> earlier.todos::text AS "has_new_todos!""#,
        on.row().id,
        said.todos.as_ref().map(json_text).transpose()?,
    );
    let heard = heard.fetch_one(db).await?;
    let known = on.row().as_report(heard.reports);
    let still = if known.status == Status::Unreachable { Status::Running } else { known.status };
    let state = said.state.unwrap_or(known.state);
    let last_turn = said.last_turn.or(known.last_turn.clone());
    let report = Report {
        status: said.status.unwrap_or(still),
        status_message: said.status_message,
        state,
        state_since: if state == known.state { known.state_since } else { chrono::Utc::now() },
        gate: said.gate.map_or(known.gate, |gate| if gate == Gate::Enforced { Gate::Unverified } else { gate }),
        warnings: said.warnings.unwrap_or(known.warnings.clone()),
        exit_code: said.exit_code,
        latest_turn: known.latest_turn.max(said.latest_turn.max(last_turn.as_ref().map(|turn| turn.n)).unwrap_or(0)),
        last_turn,
        glance: Glance {
            todos: said.todos.map_or(known.glance.todos.clone(), |todos| TodoProgress::of(&todos)),
            transcript_revision: known.glance.transcript_revision + i64::from(heard.has_new_todos),
            dialog: None,
        },
        ..known.clone()
    };
    if report == known { Ok(()) } else { super::apply(db, RunnerOf::connected(on.row().owner_id), &report).await }
}

impl InstanceRow {
    fn as_report(&self, revision: i64) -> Report {
        Report {
            instance: self.id,
            run: self.run,
            revision,
            status: self.status.0,
            status_message: self.status_message.clone(),
            state: self.state.0,
            state_since: self.state_since,
            gate: self.gate.0,
            warnings: self.warnings.clone(),
            exit_code: self.exit_code,
            latest_turn: self.latest_turn,
            last_turn: self.last_turn.clone().map(|turn| turn.0),
            conversation: None,
            glance: self.glance.0.clone(),
        }
    }
}

/// Its token dies. The highest revision keeps a report that is on its way from reviving it.
pub async fn end(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'stopped', status_message = NULL, state = 'unknown', state_since = now(), revision = $3
         WHERE owner_id = $1 AND id = $2 AND live AND location = 'external'",
        of.owner_id(),
        id,
        i64::MAX,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Marks those that have missed their reports, and ends those that are long gone.
pub async fn notice_silence(db: &PgPool) -> Result<()> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Silence).await?;
    sqlx::query!(
        "UPDATE instances
         SET state = 'unknown', state_since = now(), status = CASE status WHEN 'unreachable' THEN 'error' ELSE 'unreachable' END,
             status_message = 'Its machine has stopped reporting.'
         FROM external_instances heard
         WHERE heard.id = instances.id AND live AND location = 'external'
           AND reported_at < now() - CASE status WHEN 'unreachable' THEN make_interval(days => $1) ELSE silence_limit END",
        GONE_AFTER_DAYS,
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}

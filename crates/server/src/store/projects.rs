//! Projects, and what instances have to do with them.

use std::path::PathBuf;

use agentwire_protocol::api::{GitIdentity, Page, Progress, Project, ProjectStatus, Timestamp};
use serde_json::{Value, json};
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use super::{
    Window, Word,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    storable,
};
use crate::{
    authorize::{Authorized, DriveInstances, OnProject, Owner, RunnerOf, ViewInstances},
    error::{Code, Error, Result},
};

/// All of a user's projects fit in the first message of the event stream.
const MAX_PROJECTS: i64 = 200;
/// A runner is not trusted to keep its texts short. This holds any path.
const MAX_REPORTED_CHARS: usize = 4096;
const MAX_PHASE_CHARS: usize = 60;

struct Row {
    id: Uuid,
    name: String,
    path: String,
    git_url: Option<String>,
    trusted: bool,
    status: Word<ProjectStatus>,
    status_message: Option<String>,
    progress: Option<Json<Progress>>,
    created_at: Timestamp,
}

impl From<Row> for Project {
    fn from(row: Row) -> Self {
        let Row { id, name, path, git_url, trusted, status, status_message, progress, created_at } = row;
        let progress = progress.map(|progress| progress.0);
        Self { id, name, path, git_url, trusted, status: status.0, status_message, progress, created_at }
    }
}

macro_rules! select_projects {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, name, path, git_url, trusted, status AS "status: _", status_message,
                      progress AS "progress: _", created_at
               FROM projects WHERE owner_id = $1 "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<Project>> {
    Ok(select_projects!("AND id = $2", of.owner_id(), id).fetch_optional(db).await?.map(Project::from))
}

/// Newest first.
pub async fn list(db: &PgPool, by: &Authorized<ViewInstances>, window: &Window<Uuid>) -> Result<Page<Project>> {
    let before = window.after.unwrap_or(Uuid::max());
    let rows = select_projects!("AND id < $2 ORDER BY id DESC LIMIT $3", by.user_id(), before, window.rows());
    Ok(window.page(rows.fetch_all(db).await?, |row| row.id, Project::from))
}

pub async fn all(db: &PgPool, of: &impl Owner) -> Result<Vec<Project>> {
    let rows = select_projects!("ORDER BY id DESC", of.owner_id()).fetch_all(db).await?;
    Ok(rows.into_iter().map(Project::from).collect())
}

/// Owners and ids of the projects that were on their way when the last server ended.
pub async fn unfinished(db: &PgPool) -> Result<Vec<(Uuid, Uuid)>> {
    let rows = sqlx::query!("SELECT owner_id, id FROM projects WHERE status = 'cloning'").fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| (row.owner_id, row.id)).collect())
}

/// The git identity of a user who has not chosen one. An error for a disabled user, for whom nothing may run.
pub async fn account(db: &PgPool, of: &impl Owner) -> Result<GitIdentity> {
    let user =
        sqlx::query_as!(GitIdentity, "SELECT name, email FROM users WHERE id = $1 AND NOT disabled", of.owner_id());
    user.fetch_optional(db).await?.ok_or_else(|| Error::new(Code::Forbidden, "The account was disabled."))
}

pub struct Draft<'a> {
    pub id: Uuid,
    pub name: &'a str,
    pub path: &'a str,
    pub git_url: Option<&'a str>,
}

/// Returns the project that an earlier try created, if there is one, and then creates nothing.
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
    let insert = sqlx::query!(
        "INSERT INTO projects (id, owner_id, name, path, git_url)
         SELECT $1, $2, $3, $4, $5 WHERE (SELECT count(*) FROM projects WHERE owner_id = $2) < $6",
        draft.id,
        by.user_id(),
        draft.name,
        storable(draft.path, MAX_REPORTED_CHARS),
        draft.git_url,
        MAX_PROJECTS,
    );
    if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::LimitReached, format!("You have {MAX_PROJECTS} projects. Delete one first.")));
    }
    let details = json!({"name": draft.name, "git_url": draft.git_url});
    Entry::by(by, "project.created", draft.id, details).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(None)
}

/// Says whether the project is still wanted.
pub async fn note_progress(db: &PgPool, runner: RunnerOf, id: Uuid, progress: &Progress) -> Result<bool> {
    let progress = Progress { phase: storable(&progress.phase, MAX_PHASE_CHARS), percent: progress.percent.min(100) };
    let update = sqlx::query!(
        "UPDATE projects SET progress = $3 WHERE owner_id = $1 AND id = $2 AND status = 'cloning'",
        runner.owner_id(),
        id,
        Json(progress) as _,
    );
    Ok(update.execute(db).await?.rows_affected() > 0)
}

pub async fn settle(db: &PgPool, runner: RunnerOf, id: Uuid, failure: Option<&str>) -> Result<()> {
    sqlx::query!(
        "UPDATE projects SET status = $3, status_message = $4, progress = NULL
         WHERE owner_id = $1 AND id = $2 AND status <> 'ready'",
        runner.owner_id(),
        id,
        failure.map_or(ProjectStatus::Ready, |_| ProjectStatus::Error).as_str(),
        failure.map(|cause| storable(cause, MAX_REPORTED_CHARS)),
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn begin_again(db: &PgPool, on: &OnProject<DriveInstances>) -> Result<()> {
    let update = sqlx::query!(
        "UPDATE projects SET status = 'cloning', status_message = NULL
         WHERE id = $1 AND status = 'error' AND git_url IS NOT NULL",
        on.project().id
    );
    if update.execute(db).await?.rows_affected() == 0 {
        return Err(Error::new(Code::Conflict, "Only a clone that has failed can be tried again."));
    }
    Ok(())
}

pub async fn set_url(db: &PgPool, on: &OnProject<DriveInstances>, url: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE projects SET git_url = $2 WHERE id = $1", on.project().id, url)
        .execute(&mut *transaction)
        .await?;
    audit(on, "project.remote_set", json!({"git_url": url})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn set_trust(db: &PgPool, on: &OnProject<DriveInstances>, trusted: bool) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE projects SET trusted = $2 WHERE id = $1", on.project().id, trusted)
        .execute(&mut *transaction)
        .await?;
    let action = if trusted { "project.trusted" } else { "project.distrusted" };
    audit(on, action, json!({})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn delete(db: &PgPool, on: &OnProject<DriveInstances>, forced: bool) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("DELETE FROM projects WHERE id = $1", on.project().id).execute(&mut *transaction).await?;
    audit(on, "project.deleted", json!({"forced": forced})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub fn audit(on: &OnProject<DriveInstances>, action: &'static str, mut details: Value) -> Entry {
    details["name"] = on.project().name.clone().into();
    Entry::by(on.by(), action, on.project().id, details)
}

/// An instance that works, or has worked, in a project.
pub struct Occupant {
    pub id: Uuid,
    pub name: String,
    pub path: String,
    pub live: bool,
}

pub async fn occupants(db: &PgPool, of: &impl Owner, project: Uuid) -> Result<Vec<Occupant>> {
    let rows = sqlx::query_as!(
        Occupant,
        "SELECT id, name, path, live FROM instances
         WHERE owner_id = $1 AND project_id = $2 AND deleted_at IS NULL ORDER BY id",
        of.owner_id(),
        project,
    );
    Ok(rows.fetch_all(db).await?)
}

/// Gives each instance in these projects the branch that its worktree is on, or none.
pub async fn note_branches(
    db: &PgPool,
    runner: RunnerOf,
    projects: &[Uuid],
    checked_out: &[(PathBuf, String)],
) -> Result<()> {
    let short = |text: &str| storable(text, MAX_REPORTED_CHARS);
    let (paths, branches): (Vec<_>, Vec<_>) =
        checked_out.iter().map(|(path, branch)| (short(&path.to_string_lossy()), short(branch))).unzip();
    sqlx::query!(
        "UPDATE instances SET branch = ($4::text[])[array_position($3::text[], path)]
         WHERE owner_id = $1 AND project_id = ANY($2) AND deleted_at IS NULL
           AND branch IS DISTINCT FROM ($4::text[])[array_position($3::text[], path)]",
        runner.owner_id(),
        projects,
        &paths,
        &branches,
    )
    .execute(db)
    .await?;
    Ok(())
}

//! Permission requests. Every change is `WHERE status = 'pending'`, so the first outcome stands.
//!
//! A user sees their own. An approver also sees those that a team rule keeps their owners from approving, and a
//! guest those of a shared instance that waited for a person.

mod visible;

use agentwire_protocol::{
    api::{
        FileChange, Grounds, Named, Offer, Page, PermissionRequest, Person, RequestKind, RequestSource, RequestStatus,
        Timestamp,
    },
    tool::{Details, QuestionAnswer},
};
use serde_json::Value;
use sqlx::{PgExecutor, PgPool, types::Json};
use uuid::Uuid;

pub use self::visible::Filter;
use self::visible::newest;
use super::{
    Lock, Window, Word,
    audit::naming_token,
    drafts::MAX_PENDING_BYTES_FOR_A_USER,
    lock,
    rules::{self, Remembered},
};
use crate::{
    authorize::{Authorized, Decide, ListRequests, OnRequest, Owner, ReadEvents, RunnerOf},
    error::{Code, Error, Result},
};

/// A page ends early once its inputs take this much.
const MAX_PAGE_BYTES: i64 = 16 << 20;
/// Room for all of a user's own, and as much again for those that they approve.
const MAX_SNAPSHOT_BYTES: i64 = 2 * MAX_PENDING_BYTES_FOR_A_USER;

struct Row {
    id: Uuid,
    owner_id: Uuid,
    owner_name: Option<String>,
    instance_id: Option<Uuid>,
    instance_name: Option<String>,
    project_id: Option<Uuid>,
    project_name: Option<String>,
    branch: Option<String>,
    kind: Word<RequestKind>,
    source: Word<RequestSource>,
    self_reported: bool,
    operation: String,
    details: Json<Details>,
    file_change: Option<Json<FileChange>>,
    cwd: Option<String>,
    status: Word<RequestStatus>,
    asked_by_rule: Option<String>,
    asked_because: Option<String>,
    may_decide: bool,
    other_approver: bool,
    nobody_can_approve: bool,
    answerable: bool,
    offers: Option<Json<Vec<Offer>>>,
    rule: Option<String>,
    reason: Option<String>,
    answers: Option<Json<Vec<QuestionAnswer>>>,
    decided_by: Option<Uuid>,
    decider_name: Option<String>,
    created_at: Timestamp,
    expires_at: Timestamp,
    settled_at: Option<Timestamp>,
}

impl From<Row> for PermissionRequest {
    fn from(row: Row) -> Self {
        Self {
            id: row.id,
            granted: row.status.0 == RequestStatus::Granted,
            status: row.status.0,
            owner: Person { id: row.owner_id, name: row.owner_name.unwrap_or_default() },
            instance_id: row.instance_id,
            instance_name: row.instance_name,
            project: Named::of(row.project_id, row.project_name),
            branch: row.branch,
            kind: row.kind.0,
            source: row.source.0,
            self_reported: row.self_reported,
            operation: row.operation,
            details: row.details.0,
            file_change: row.file_change.map(|change| change.0),
            cwd: row.cwd,
            asked: row.asked_by_rule.zip(row.asked_because).map(|(rule, reason)| Grounds { rule, reason }),
            may_decide: row.may_decide,
            other_approver: row.other_approver,
            nobody_can_approve: row.nobody_can_approve,
            answerable: row.answerable,
            offers: row.offers.unwrap_or_default().0,
            rule: row.rule,
            reason: row.reason,
            answers: row.answers.unwrap_or_default().0,
            decided_by: row.decided_by.zip(row.decider_name).map(|(id, name)| Person { id, name }),
            created_at: row.created_at,
            expires_at: row.expires_at,
            settled_at: row.settled_at,
        }
    }
}

/// Postgres sets up every subquery, also one that it does not run. So `request_approvers` is called where it cannot be
/// inlined, and [`find`] first tries without the look at shares.
macro_rules! select_requests {
    ($rest:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, owner_id, instance_id, project_id, branch, kind AS "kind: _", source AS "source: _", operation,
                      details AS "details: _", cwd, status AS "status: _", asked_by_rule, asked_because, other_approver,
                      answerable, offers AS "offers: _", rule, reason, answers AS "answers: _", decided_by, created_at,
                      expires_at, settled_at, file_change AS "file_change: _",
                      (SELECT name FROM users WHERE id = request.owner_id) AS owner_name,
                      (SELECT name FROM instances WHERE id = request.instance_id) AS instance_name,
                      EXISTS (SELECT FROM instances WHERE id = request.instance_id AND location = 'external' OFFSET 0)
                          AS "self_reported!",
                      (SELECT name FROM projects WHERE id = request.project_id) AS project_name,
                      (SELECT name FROM users WHERE id = request.decided_by) AS decider_name,
                      other_approver AND status = 'pending'
                          AND NOT EXISTS (SELECT FROM (SELECT request_approvers(request.id)) AS deciders (id)
                                          WHERE id <> request.owner_id) AS "nobody_can_approve!",
                      may_decide AS "may_decide!"
               FROM permission_requests request, "# + $rest
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<PermissionRequest>> {
    let own = select_requests!(
        "(SELECT true AS may_decide) standing WHERE id = $2 AND (owner_id = $1) IS TRUE",
        of.owner_id(),
        id
    );
    match own.fetch_optional(db).await? {
        Some(row) => Ok(Some(row.into())),
        None => Ok(read(db, of, vec![id]).await?.pop()),
    }
}

/// Oldest first. If there is not room for all, the caller's own come first.
pub async fn pending(db: &PgPool, by: &Authorized<ReadEvents>) -> Result<Vec<PermissionRequest>> {
    let filter = Filter { status: Some(RequestStatus::Pending), instance: None };
    let mut visible = newest(db, by, &filter, Uuid::max(), i64::MAX).await?;
    visible.sort_by_key(|request| (request.owner_id != by.user_id(), request.id));
    let mut taken = 0;
    let fitting = visible.iter().take_while(|request| {
        taken += i64::from(request.bytes);
        taken <= MAX_SNAPSHOT_BYTES
    });
    let mut requests = read(db, by, fitting.map(|request| request.id).collect()).await?;
    requests.retain(|request| request.status == RequestStatus::Pending);
    requests.reverse();
    Ok(requests)
}

/// Newest first.
pub async fn list(
    db: &PgPool,
    by: &Authorized<ListRequests>,
    filter: &Filter,
    window: Window<Uuid>,
) -> Result<Page<PermissionRequest>> {
    let visible = newest(db, by, filter, window.after.unwrap_or(Uuid::max()), window.rows()).await?;
    let window = window.fitting(visible.iter().map(|request| request.bytes), MAX_PAGE_BYTES);
    let Page { items: ids, next_cursor } = window.page(visible, |request| request.id, |request| request.id);
    Ok(Page { items: read(db, by, ids).await?, next_cursor })
}

/// Newest first. Who is an approver is read here, since a socket outlasts the look-up of its caller.
async fn read(db: &PgPool, of: &impl Owner, ids: Vec<Uuid>) -> Result<Vec<PermissionRequest>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let rows = select_requests!(
        "LATERAL (SELECT CASE WHEN owner_id = $1 OR other_approver AND $2 AND EXISTS (SELECT FROM approvers WHERE id = $1)
                              THEN true
                              WHEN $3 THEN (SELECT bool_or(may_approve) FROM guest_requests
                                            WHERE request_id = request.id AND user_id = $1) END AS may_decide
                  OFFSET 0) standing
         WHERE may_decide IS NOT NULL AND id = ANY($4) ORDER BY id DESC",
        of.owner_id(),
        of.may_act_as_approver(),
        of.may_be_guest(),
        &ids
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(Into::into).collect())
}

pub fn instance_ended() -> Error {
    Error::new(Code::NotRunning, "The instance has ended, so nothing can be asked for it.")
}

pub struct Settlement<'a> {
    pub status: RequestStatus,
    pub reason: Option<&'a str>,
    pub answers: Option<&'a [QuestionAnswer]>,
    pub remembered: Option<Remembered>,
    /// Goes into the audit event, in place of the reason and the answers themselves.
    pub logged: Value,
}

/// Returns false, and remembers nothing, if the request was already settled or is past its deadline.
pub async fn decide(db: &PgPool, on: &OnRequest<Decide>, settlement: &Settlement<'_>) -> Result<bool> {
    let Some(remembered) = &settlement.remembered else {
        return settle(db, on, settlement).await;
    };
    let mut transaction = db.begin().await?;
    // First, since the end of an instance locks the instance before its requests, and so must this.
    rules::remember(&mut transaction, on, remembered).await?;
    let won = settle(&mut *transaction, on, settlement).await?;
    if won {
        transaction.commit().await?;
    }
    Ok(won)
}

async fn settle(db: impl PgExecutor<'_>, on: &OnRequest<Decide>, settlement: &Settlement<'_>) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE permission_requests
         SET status = $2, reason = $3, answers = $4, decided_by = $5, decided_from = $6, logged = $7, settled_at = now()
         WHERE id = $1 AND status = 'pending' AND expires_at > now()",
        on.request().id,
        settlement.status.as_str(),
        settlement.reason,
        settlement.answers.map(Json) as _,
        on.by().user_id(),
        on.by().caller().address().map(|address| address.to_string()),
        naming_token(on.by(), settlement.logged.clone()),
    );
    Ok(update.execute(db).await?.rows_affected() == 1)
}

/// Which of a runner's pending asks no longer have a gate waiting for them.
pub enum Abandoned<'a> {
    One(Uuid),
    /// Of those that were stored before this time. Another replica may have stored newer ones since.
    AllBut(&'a [Uuid], Timestamp),
}

pub async fn withdraw(db: &PgPool, runner: RunnerOf, abandoned: Abandoned<'_>) -> Result<()> {
    let (only, spared, before) = match abandoned {
        Abandoned::One(id) => (Some(id), &[][..], None),
        Abandoned::AllBut(ids, before) => (None, ids, Some(before)),
    };
    sqlx::query!(
        "UPDATE permission_requests
         SET settled_at = now(), status = CASE WHEN expires_at > now() THEN 'cancelled' ELSE 'expired' END,
             reason = CASE WHEN expires_at > now() THEN 'The agent stopped waiting.' END
         WHERE owner_id = $1 AND status = 'pending' AND source = 'gate' AND id = coalesce($2, id) AND id <> ALL($3)
           AND (id = $2 OR created_at < $4
                AND EXISTS (SELECT FROM instances WHERE id = instance_id AND location = 'hosted'))",
        runner.owner_id(),
        only,
        spared,
        before,
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn expire_overdue(db: &PgPool) -> Result<()> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Expiry).await?;
    sqlx::query!(
        "UPDATE permission_requests SET status = 'expired', settled_at = now() WHERE status = 'pending' AND expires_at <= now()"
    )
    .execute(&mut *transaction)
    .await?;
    Ok(transaction.commit().await?)
}

/// Seconds to the nearest deadline, by the database's clock, which is the one that decides.
pub async fn seconds_to_next_deadline(db: &PgPool) -> Result<Option<f64>> {
    let seconds = sqlx::query_scalar!(
        "SELECT extract(epoch FROM min(expires_at) - now())::float8 FROM permission_requests WHERE status = 'pending'"
    );
    Ok(seconds.fetch_one(db).await?)
}

//! Permission requests. Every change is `WHERE status = 'pending'`, so the first outcome stands.

use agentwire_protocol::{
    api::{Page, PermissionRequest, Person, RequestKind, RequestSource, RequestStatus, Timestamp},
    tool::{Details, ToolCall},
};
use sqlx::{PgConnection, PgPool, types::Json};
use uuid::Uuid;

use super::{
    Lock, Window, Word,
    idempotency::{Attempt, earlier_id},
    json_text, lock, storable,
};
use crate::{
    authorize::{Ask, Authorized, Decide, ListRequests, OnRequest, Owner, ReadEvents, RunnerOf},
    error::{Code, Error, Result},
};

/// More cards than a person will ever answer.
const MAX_PENDING_FOR_A_USER: i64 = 1000;
/// Bounds the event stream's snapshot, which holds every pending request whole.
const MAX_PENDING_BYTES_FOR_A_USER: i64 = 64 << 20;
/// A page ends early once its inputs take this much.
const MAX_PAGE_BYTES: i64 = 16 << 20;
/// The longest path on Linux.
const MAX_LABEL_CHARS: usize = 4096;

struct Row {
    id: Uuid,
    instance_id: Option<Uuid>,
    instance_name: Option<String>,
    kind: Word<RequestKind>,
    source: Word<RequestSource>,
    operation: String,
    details: Json<Details>,
    cwd: Option<String>,
    status: Word<RequestStatus>,
    rule: Option<String>,
    reason: Option<String>,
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
            instance_id: row.instance_id,
            instance_name: row.instance_name,
            kind: row.kind.0,
            source: row.source.0,
            operation: row.operation,
            details: row.details.0,
            cwd: row.cwd,
            rule: row.rule,
            reason: row.reason,
            decided_by: row.decided_by.zip(row.decider_name).map(|(id, name)| Person { id, name }),
            created_at: row.created_at,
            expires_at: row.expires_at,
            settled_at: row.settled_at,
        }
    }
}

macro_rules! select_requests {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, instance_id, kind AS "kind: _", source AS "source: _", operation, details AS "details: _", cwd,
                      status AS "status: _", rule, reason, decided_by, created_at, expires_at, settled_at,
                      (SELECT name FROM instances WHERE id = instance_id) AS instance_name,
                      (SELECT name FROM users WHERE id = decided_by) AS decider_name
               FROM permission_requests WHERE owner_id = $1 "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, of: &impl Owner, id: Uuid) -> Result<Option<PermissionRequest>> {
    Ok(select_requests!("AND id = $2", of.owner_id(), id).fetch_optional(db).await?.map(Into::into))
}

/// Oldest first.
pub async fn pending(db: &PgPool, by: &Authorized<ReadEvents>) -> Result<Vec<PermissionRequest>> {
    let rows = select_requests!("AND status = 'pending' ORDER BY id", by.user_id()).fetch_all(db).await?;
    Ok(rows.into_iter().map(Into::into).collect())
}

pub struct Filter {
    pub status: Option<RequestStatus>,
    pub instance: Option<Uuid>,
}

/// Newest first.
pub async fn list(
    db: &PgPool,
    by: &Authorized<ListRequests>,
    filter: &Filter,
    window: Window<Uuid>,
) -> Result<Page<PermissionRequest>> {
    let sizes = sqlx::query!(
        "SELECT id, details_bytes FROM permission_requests
         WHERE owner_id = $1 AND id < $2 AND ($3::text IS NULL OR status = $3) AND ($4::uuid IS NULL OR instance_id = $4)
         ORDER BY id DESC LIMIT $5",
        by.user_id(),
        window.after.unwrap_or(Uuid::max()),
        filter.status.map(RequestStatus::as_str),
        filter.instance,
        window.rows(),
    )
    .fetch_all(db)
    .await?;
    let mut taken = 0;
    let fitting = sizes.iter().take_while(|row| {
        let has_room = taken < MAX_PAGE_BYTES;
        taken += i64::from(row.details_bytes);
        has_room
    });
    let window = Window { limit: window.limit.min(fitting.count() as u32), ..window };
    let Page { items: ids, next_cursor } = window.page(sizes, |row| row.id, |row| row.id);
    let rows = select_requests!("AND id = ANY($2) ORDER BY id DESC", by.user_id(), &ids).fetch_all(db).await?;
    Ok(Page { items: rows.into_iter().map(Into::into).collect(), next_cursor })
}

pub struct Draft<'a> {
    pub id: Uuid,
    pub instance: Option<Uuid>,
    pub kind: RequestKind,
    pub source: RequestSource,
    pub call: &'a ToolCall,
    /// The rule that grants it at once.
    pub granted_by_rule: Option<&'a str>,
    pub expires_at: Timestamp,
}

/// Returns false, and changes nothing, if the id exists or the instance has ended.
pub async fn create(connection: &mut PgConnection, of: &impl Owner, draft: &Draft<'_>) -> Result<bool> {
    let details = json_text(&draft.call.details)?;
    if draft.granted_by_rule.is_none() {
        check_room(connection, of, draft.id, details.len()).await?;
    }
    // The share lock orders this against the end of the instance, which cancels its pending requests.
    let insert = sqlx::query!(
        "INSERT INTO permission_requests
             (id, owner_id, instance_id, kind, source, operation, details, details_bytes, cwd, expires_at, rule, status, settled_at)
         SELECT $1, $2, $3, $4, $5, $6, $7::text::json, octet_length($7), $8, $9, $10,
                CASE WHEN $10::text IS NULL THEN 'pending' ELSE 'granted' END, CASE WHEN $10 IS NOT NULL THEN now() END
         WHERE $3::uuid IS NULL OR EXISTS (SELECT FROM instances WHERE id = $3 AND owner_id = $2 AND live FOR SHARE)
         ON CONFLICT (id) DO NOTHING",
        draft.id,
        of.owner_id(),
        draft.instance,
        draft.kind.as_str(),
        draft.source.as_str(),
        storable(&draft.call.operation, MAX_LABEL_CHARS),
        details,
        draft.call.cwd.as_ref().map(|cwd| storable(&cwd.to_string_lossy(), MAX_LABEL_CHARS)),
        draft.expires_at,
        draft.granted_by_rule,
    );
    Ok(insert.execute(connection).await?.rows_affected() == 1)
}

/// The id of the new request, or of the one that an earlier try created.
pub async fn create_once(
    db: &PgPool,
    by: &Authorized<Ask>,
    attempt: Option<&Attempt>,
    draft: &Draft<'_>,
) -> Result<Uuid> {
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, draft.id).await? {
        return Ok(earlier);
    }
    if !create(&mut transaction, by, draft).await? {
        return Err(instance_ended());
    }
    transaction.commit().await?;
    Ok(draft.id)
}

pub fn instance_ended() -> Error {
    Error::new(Code::NotRunning, "The instance has ended, so nothing can be asked for it.")
}

async fn check_room(connection: &mut PgConnection, of: &impl Owner, id: Uuid, bytes: usize) -> Result<()> {
    let others = sqlx::query!(
        r#"SELECT count(*) AS "count!", coalesce(sum(details_bytes), 0) AS "bytes!"
           FROM permission_requests WHERE owner_id = $1 AND status = 'pending' AND id <> $2"#,
        of.owner_id(),
        id,
    )
    .fetch_one(connection)
    .await?;
    if others.count >= MAX_PENDING_FOR_A_USER || others.bytes + bytes as i64 > MAX_PENDING_BYTES_FOR_A_USER {
        let limits = format!("{MAX_PENDING_FOR_A_USER} requests or {} MiB", MAX_PENDING_BYTES_FOR_A_USER >> 20);
        return Err(Error::new(
            Code::LimitReached,
            format!("Too much is waiting for a decision: the limit is {limits}."),
        ));
    }
    Ok(())
}

/// Returns false if the request was already settled, or is past its deadline.
pub async fn decide(db: &PgPool, on: &OnRequest<Decide>, outcome: RequestStatus, reason: Option<&str>) -> Result<bool> {
    let update = sqlx::query!(
        "UPDATE permission_requests SET status = $2, reason = $3, decided_by = $4, decided_from = $5, settled_at = now()
         WHERE id = $1 AND status = 'pending' AND expires_at > now()",
        on.request().id,
        outcome.as_str(),
        reason,
        on.by().user_id(),
        on.by().caller().address().map(|address| address.to_string()),
    );
    Ok(update.execute(db).await?.rows_affected() == 1)
}

/// Which of a runner's pending asks no longer have a gate waiting for them.
pub enum Abandoned<'a> {
    One(Uuid),
    AllBut(&'a [Uuid]),
}

pub async fn withdraw(db: &PgPool, runner: RunnerOf, abandoned: Abandoned<'_>) -> Result<()> {
    let (only, spared) = match abandoned {
        Abandoned::One(id) => (Some(id), &[][..]),
        Abandoned::AllBut(ids) => (None, ids),
    };
    sqlx::query!(
        "UPDATE permission_requests
         SET settled_at = now(), status = CASE WHEN expires_at > now() THEN 'cancelled' ELSE 'expired' END,
             reason = CASE WHEN expires_at > now() THEN 'The agent stopped waiting.' END
         WHERE owner_id = $1 AND status = 'pending' AND source = 'gate' AND id = coalesce($2, id) AND id <> ALL($3)",
        runner.owner_id(),
        only,
        spared,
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

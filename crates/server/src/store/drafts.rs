//! Storing new permission requests. One statement stores any number, with the audit events of those that are settled.

use agentwire_protocol::{
    api::{FileChange, Grounds, Offer, RequestKind, RequestStatus},
    tool::Details,
};
use serde_json::{Value, json};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use super::{
    idempotency::{Attempt, earlier_id},
    json_text,
    rules::Revisions,
    storable,
};
use crate::{
    approvals::Raised,
    authorize::Owner,
    error::{Code, Error, Result},
};

/// More cards than a person will ever answer.
const MAX_PENDING_FOR_A_USER: i64 = 1000;
/// Bounds the event stream's snapshot, which holds every pending request whole.
pub const MAX_PENDING_BYTES_FOR_A_USER: i64 = 64 << 20;
/// The longest path on Linux.
const MAX_LABEL_CHARS: usize = 4096;

pub struct Draft<'a> {
    pub raised: Raised<'a>,
    pub kind: RequestKind,
    pub standing: Standing,
    /// Why it stands so.
    pub grounds: Grounds,
    pub cwd: Option<String>,
    pub masked_operation: String,
    /// Absent if the input holds no known secret.
    pub masked_details: Option<Details>,
}

pub enum Standing {
    Settled(RequestStatus),
    Pending { other_approver: bool, answerable: bool, offers: Vec<Offer>, file_change: Option<FileChange> },
}

impl Draft<'_> {
    /// Its row. Inputs travel as JSON text inside a string, so that Postgres keeps them exactly.
    fn columns(&self) -> Result<Value> {
        let Raised { id, instance, source, call, expires_at, address, .. } = self.raised;
        let label = |text: &str| storable(text, MAX_LABEL_CHARS);
        let (rule, reason) = (label(&self.grounds.rule), label(&self.grounds.reason));
        let mut columns = match &self.standing {
            Standing::Settled(status) => json!({
                "status": status, "rule": rule, "reason": reason, "other_approver": false, "answerable": false,
                "operation": label(&self.masked_operation),
                "details": json_text(self.masked_details.as_ref().unwrap_or(&call.details))?,
            }),
            Standing::Pending { other_approver, answerable, offers, file_change } => json!({
                "status": RequestStatus::Pending, "asked_by_rule": rule, "asked_because": reason,
                "other_approver": other_approver, "answerable": answerable, "offers": json_text(offers)?,
                "operation": label(&call.operation), "masked_operation": label(&self.masked_operation),
                "details": json_text(&call.details)?,
                "masked_details": self.masked_details.as_ref().map(json_text).transpose()?,
                "file_change": file_change.as_ref().map(json_text).transpose()?,
            }),
        };
        for (name, value) in [
            ("id", json!(id)),
            ("instance_id", json!(instance.map(|instance| instance.id))),
            ("run", json!(instance.map(|instance| instance.run))),
            ("kind", json!(self.kind)),
            ("source", json!(source)),
            ("asked_from", json!(address)),
            ("cwd", json!(self.cwd.as_deref().map(label))),
            ("expires_at", json!(expires_at)),
        ] {
            columns[name] = value;
        }
        Ok(columns)
    }
}

/// Returns the ids of those that it stored. It leaves out one whose id exists or whose instance's run has ended, one
/// that is not denied although its instance is capped, and all of them if they were judged at revisions that are no longer current.
pub async fn store_all(
    db: impl PgExecutor<'_>,
    of: &impl Owner,
    at: Revisions,
    all: &[Draft<'_>],
) -> Result<Vec<Uuid>> {
    insert(db, of, at, &all.iter().map(Draft::columns).collect::<Result<Vec<_>>>()?).await
}

/// The id of the new request, or of the one that an earlier try created. Nothing if [`store_all`] would leave it out.
pub async fn store_one(
    db: &PgPool,
    of: &impl Owner,
    at: Revisions,
    attempt: Option<&Attempt>,
    draft: &Draft<'_>,
) -> Result<Option<Uuid>> {
    let (id, row) = (draft.raised.id, [draft.columns()?]);
    let is_pending = matches!(draft.standing, Standing::Pending { .. });
    if attempt.is_none() && !is_pending {
        return Ok(insert(db, of, at, &row).await?.pop());
    }
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, id).await? {
        return Ok(Some(earlier));
    }
    if insert(&mut *transaction, of, at, &row).await?.is_empty() {
        return Ok(None);
    }
    if is_pending {
        check_room(&mut *transaction, of).await?;
    }
    transaction.commit().await?;
    Ok(Some(id))
}

async fn insert(db: impl PgExecutor<'_>, of: &impl Owner, at: Revisions, rows: &[Value]) -> Result<Vec<Uuid>> {
    // The share lock orders this against the end of the instance, which cancels its pending requests.
    let insert = sqlx::query_scalar!(
        "INSERT INTO permission_requests
             (id, owner_id, instance_id, project_id, branch, kind, source, asked_from, operation, details, details_bytes,
              masked_operation, masked_details, cwd, status, asked_by_rule, asked_because, other_approver, answerable,
              offers, file_change, file_change_bytes, rule, reason, expires_at, settled_at)
         SELECT id, $1, instance_id, project_id, branch, kind, source, asked_from, operation, details::json,
                octet_length(details), masked_operation, masked_details::json, cwd, status, asked_by_rule, asked_because,
                other_approver, answerable, offers::json, file_change::json, coalesce(octet_length(file_change), 0),
                rule, reason, expires_at, CASE WHEN status <> 'pending' THEN now() END
         FROM json_to_recordset($4::text::json) AS draft
                  (id uuid, instance_id uuid, run integer, kind text, source text, asked_from text, operation text,
                   details text, masked_operation text, masked_details text, cwd text, status text, asked_by_rule text,
                   asked_because text, other_approver boolean, answerable boolean, offers text, rule text, reason text,
                   file_change text, expires_at timestamptz)
         LEFT JOIN LATERAL (SELECT live, capped, project_id, branch FROM instances
                            WHERE id = draft.instance_id AND owner_id = $1 AND run = draft.run FOR SHARE) instance ON true
         WHERE (instance_id IS NULL OR live AND (capped IS NULL OR status = 'denied'))
           AND (SELECT policy_revision FROM team) = $2 AND (SELECT policy_revision FROM users WHERE id = $1) = $3
         ON CONFLICT (id) DO NOTHING RETURNING id",
        of.owner_id(),
        at.team,
        at.user,
        json_text(&rows)?,
    );
    Ok(insert.fetch_all(db).await?)
}

async fn check_room(db: impl PgExecutor<'_>, of: &impl Owner) -> Result<()> {
    let pending = sqlx::query!(
        r#"SELECT count(*) AS "count!", coalesce(sum(details_bytes + file_change_bytes), 0) AS "bytes!"
           FROM permission_requests WHERE owner_id = $1 AND status = 'pending'"#,
        of.owner_id(),
    )
    .fetch_one(db)
    .await?;
    if pending.count > MAX_PENDING_FOR_A_USER || pending.bytes > MAX_PENDING_BYTES_FOR_A_USER {
        let limits = format!("{MAX_PENDING_FOR_A_USER} requests or {} MiB", MAX_PENDING_BYTES_FOR_A_USER >> 20);
        let detail = format!("Too much is waiting for a decision: the limit is {limits}.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    Ok(())
}

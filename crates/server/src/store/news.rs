//! What a delivery says of a request or an instance, as far as its recipient may know it now.

use agentwire_protocol::{
    api::{RequestKind, State, Status, Timestamp, Turn},
    tool::Details,
};
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use super::Word;
use crate::{
    authorize::{Owner, Recipient},
    error::Result,
};

/// Its operation and details have known secrets masked.
pub struct RequestNews {
    pub id: Uuid,
    pub instance_id: Option<Uuid>,
    pub instance_name: Option<String>,
    pub owner_name: String,
    pub is_own: bool,
    pub is_pending: bool,
    pub may_allow: bool,
    pub kind: Word<RequestKind>,
    pub operation: String,
    /// Absent if they are too large.
    pub details: Option<Json<Details>>,
    pub details_bytes: i32,
    pub is_masked: bool,
    /// Not in the instance's own directory.
    pub runs_elsewhere: bool,
    pub self_reported: bool,
    pub expires_at: Timestamp,
}

pub async fn request(db: &PgPool, to: Recipient, id: Uuid, max_details_bytes: i32) -> Result<Option<RequestNews>> {
    let news = sqlx::query_as!(
        RequestNews,
        r#"SELECT request.id, instance_id, instance.name AS "instance_name?", users.name AS owner_name,
                  users.id = $1 AS "is_own!", request.status = 'pending' AS "is_pending!",
                  NOT (other_approver AND users.id = $1) AS "may_allow!", kind AS "kind: _",
                  coalesce(masked_operation, operation) AS "operation!",
                  CASE WHEN details_bytes <= $3 THEN coalesce(masked_details, details) END AS "details: _", details_bytes,
                  masked_details IS NOT NULL OR coalesce(masked_operation <> operation, false) AS "is_masked!",
                  coalesce(cwd <> instance.path, false) AS "runs_elsewhere!",
                  coalesce(instance.location = 'external', false) AS "self_reported!", expires_at
           FROM permission_requests request JOIN users ON users.id = request.owner_id
           LEFT JOIN instances instance ON instance.id = instance_id
           WHERE request.id = $2 AND $1 IN (SELECT request_approvers($2))"#,
        to.owner_id(),
        id,
        max_details_bytes,
    );
    Ok(news.fetch_optional(db).await?)
}

pub struct InstanceNews {
    pub id: Uuid,
    pub name: String,
    pub status: Word<Status>,
    pub status_message: Option<String>,
    pub state: Word<State>,
    pub last_turn: Option<Json<Turn>>,
    /// A request of its own explains its state.
    pub has_asked: bool,
}

pub async fn instance(db: &PgPool, to: Recipient, id: Uuid) -> Result<Option<InstanceNews>> {
    // The state lags a moment behind the decision that ends it.
    let news = sqlx::query_as!(
        InstanceNews,
        r#"SELECT id, name, status AS "status: _", status_message, state AS "state: _", last_turn AS "last_turn: _",
                  EXISTS (SELECT FROM permission_requests WHERE owner_id = $1 AND instance_id = $2 AND status = 'pending')
                      OR state = 'pending_approval' AND coalesce(
                          (SELECT settled_at > now() - interval '5 seconds' AND NOT EXISTS (
                                      SELECT FROM permission_requests
                                      WHERE instance_id = $2 AND status IN ('granted', 'denied') AND id > asked.id)
                           FROM permission_requests asked WHERE instance_id = $2 AND asked_by_rule IS NOT NULL
                           ORDER BY id DESC LIMIT 1), false) AS "has_asked!"
           FROM instances WHERE owner_id = $1 AND id = $2 AND deleted_at IS NULL"#,
        to.owner_id(),
        id,
    );
    Ok(news.fetch_optional(db).await?)
}

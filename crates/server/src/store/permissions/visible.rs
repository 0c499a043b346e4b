//! Which requests a user may see, found in the indexes alone.

use agentwire_protocol::api::RequestStatus;
use sqlx::PgPool;
use uuid::Uuid;

use crate::{authorize::Owner, error::Result};

const STATUSES: [RequestStatus; 5] = {
    use RequestStatus::*;
    [Pending, Granted, Denied, Expired, Cancelled]
};

pub struct Filter {
    pub status: Option<RequestStatus>,
    pub instance: Option<Uuid>,
}

pub struct Visible {
    pub id: Uuid,
    pub owner_id: Uuid,
    /// Of its input and its file change.
    pub bytes: i32,
}

/// Newest first. The arms are the user's own, their service accounts', those that need an approver, and shared ones.
pub async fn newest(db: &PgPool, of: &impl Owner, filter: &Filter, before: Uuid, most: i64) -> Result<Vec<Visible>> {
    let statuses = STATUSES.into_iter().filter(|&status| filter.status.is_none_or(|wanted| wanted == status));
    let statuses: Vec<String> = statuses.map(|status| status.to_string()).collect();
    let visible = sqlx::query_as!(
        Visible,
        r#"WITH older AS NOT MATERIALIZED (
                    SELECT id, owner_id, instance_id, status, asked_by_rule, other_approver FROM permission_requests
                    WHERE id < $3),
                asked AS NOT MATERIALIZED (SELECT * FROM older WHERE asked_by_rule IS NOT NULL),
                caller AS (SELECT $2 AND EXISTS (SELECT FROM approvers WHERE id = $1) AS approves)
           SELECT id, owner_id, details_bytes + file_change_bytes AS "bytes!" FROM permission_requests
           WHERE id = ANY(ARRAY(
               SELECT id FROM unnest($4::text[]) wanted, LATERAL (
                   (SELECT id FROM older WHERE $5::uuid IS NULL AND owner_id = ANY(ARRAY[$1]) AND status = wanted
                    ORDER BY owner_id DESC, id DESC LIMIT $6)
                   UNION ALL
                   (SELECT id FROM older
                    WHERE $1 = (SELECT owner_id FROM instances WHERE id = $5) AND instance_id = ANY(ARRAY[$5]) AND status = wanted
                    ORDER BY instance_id DESC, id DESC LIMIT $6)
                   UNION ALL
                   SELECT id FROM service_approvers, LATERAL (
                       SELECT id FROM asked WHERE owner_id = ANY(ARRAY[account_id]) AND status = wanted
                       ORDER BY owner_id DESC, id DESC LIMIT $6) newest
                   WHERE $5 IS NULL AND user_id = $1
                   UNION ALL
                   (SELECT id FROM older
                    WHERE $5 IS NULL AND (SELECT approves FROM caller) AND other_approver AND status = ANY(ARRAY[wanted])
                    ORDER BY status DESC, id DESC LIMIT $6)) newest
               UNION
               (SELECT id FROM asked
                WHERE $5 IS NOT NULL AND (SELECT approves FROM caller) AND instance_id = ANY(ARRAY[$5]) AND other_approver
                  AND array_position($4, status) > 0
                ORDER BY instance_id DESC, id DESC LIMIT $6)
               UNION
               SELECT id FROM (SELECT instance_id FROM shares WHERE $5 IS NULL AND user_id = $1
                               UNION ALL
                               SELECT instance_id FROM guests WHERE instance_id = $5 AND user_id = $1) shared, LATERAL (
                   SELECT id FROM asked WHERE instance_id = ANY(ARRAY[shared.instance_id]) AND array_position($4, status) > 0
                   ORDER BY instance_id DESC, id DESC LIMIT $6) newest
               ORDER BY 1 DESC LIMIT $6))
           ORDER BY id DESC"#,
        of.owner_id(),
        of.may_act_as_approver(),
        before,
        &statuses,
        filter.instance,
        most,
    );
    Ok(visible.fetch_all(db).await?)
}

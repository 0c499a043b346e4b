//! What a user has done at least once.

use agentwire_protocol::api::FirstSteps;
use sqlx::PgPool;

use crate::{
    authorize::{Authorized, ManageAccount},
    error::Result,
};

pub async fn first_steps(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<FirstSteps> {
    let steps = sqlx::query_as!(
        FirstSteps,
        r#"SELECT EXISTS (SELECT FROM instances WHERE owner_id = ANY(ARRAY[$1::uuid]) AND session_type <> 'bare' AND NOT login
                          ORDER BY owner_id OFFSET 0) AS "started_agent!",
                  EXISTS (SELECT FROM permission_requests
                          WHERE owner_id = ANY(ARRAY[$1]) AND status = 'granted' AND asked_by_rule IS NOT NULL
                            AND decided_by IS NOT NULL ORDER BY owner_id OFFSET 0) AS "approved!""#,
        by.user_id(),
    );
    Ok(steps.fetch_one(db).await?)
}

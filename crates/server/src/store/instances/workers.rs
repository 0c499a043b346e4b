//! Instances that another instance has started.

use agentwire_recipe::Ceiling;
use sqlx::PgConnection;

use super::InstanceRow;
use crate::{
    authorize::{Authorized, DriveInstances},
    error::{Code, Error, Result},
};

/// More than one agent keeps track of.
const MAX_LIVE_WORKERS: i64 = 8;
/// A worker may have workers, and those may not.
const MAX_DEPTH: i64 = 2;

impl InstanceRow {
    /// What its workers may be at most.
    pub fn ceiling(&self) -> Ceiling<'_> {
        Ceiling { mode: self.mode.0, tools: &self.tool_limits, gate: self.gate.0 }
    }
}

/// Whether the caller, if it is an instance, may have one more worker. Its row stays locked for the transaction.
pub async fn check_room(transaction: &mut PgConnection, by: &Authorized<DriveInstances>) -> Result<()> {
    let Some(parent) = by.confined_to() else { return Ok(()) };
    sqlx::query!("SELECT id FROM instances WHERE id = $1 FOR NO KEY UPDATE", parent)
        .fetch_one(&mut *transaction)
        .await?;
    let family = sqlx::query!(
        r#"WITH RECURSIVE line AS (
               SELECT parent_id FROM instances WHERE id = $1
               UNION ALL SELECT above.parent_id FROM instances above JOIN line ON above.id = line.parent_id)
           SELECT (SELECT count(*) FROM line) AS "depth!",
                  (SELECT count(*) FROM instances WHERE parent_id = $1 AND live) AS "live!""#,
        parent,
    );
    let refusal = match family.fetch_one(transaction).await? {
        family if family.depth > MAX_DEPTH => {
            format!("Workers go {MAX_DEPTH} levels deep at most, so this one can start none.")
        }
        family if family.live >= MAX_LIVE_WORKERS => {
            format!("This instance has {MAX_LIVE_WORKERS} workers already: stop one first.")
        }
        _ => return Ok(()),
    };
    Err(Error::new(Code::LimitReached, refusal))
}

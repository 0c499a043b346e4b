//! What ends when someone leaves, and what goes with their files.

use serde_json::json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{audit::Entry, logins};
use crate::{
    authorize::{Administer, Authorized, Owner, RunnerOf},
    error::Result,
};

/// None of it comes back if the account is restored. Triggers close the sockets.
pub(super) async fn end_access(transaction: &mut PgConnection, user: Uuid) -> Result<()> {
    logins::end_all_but(transaction, user, None).await?;
    sqlx::query!(
        "WITH tokens AS (DELETE FROM api_tokens WHERE user_id = $1),
              links AS (DELETE FROM one_time_links WHERE user_id = $1),
              destinations AS (DELETE FROM destinations WHERE user_id = $1),
              approving AS (DELETE FROM service_approvers WHERE user_id = $1)
         DELETE FROM shares WHERE user_id = $1 OR instance_id IN (SELECT id FROM instances WHERE owner_id = $1)",
        user
    )
    .execute(&mut *transaction)
    .await?;
    sqlx::query!(
        "UPDATE permission_requests SET status = 'cancelled', settled_at = now(), reason = 'Its owner was offboarded.'
         WHERE owner_id = $1 AND status = 'pending'",
        user
    )
    .execute(transaction)
    .await?;
    Ok(())
}

/// For when the runner has ended. It covers the agents that run elsewhere, whose tokens die with this.
pub async fn end_instances(db: &PgPool, of: RunnerOf) -> Result<()> {
    sqlx::query!(
        "UPDATE instances SET status = 'stopped', state = 'unknown', state_since = now(),
                              status_message = 'Its owner was offboarded.'
         WHERE owner_id = $1 AND live",
        of.owner_id()
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Offboarded users whose agents still run, because a runner did not answer or a server died at that moment.
pub async fn unfinished(db: &PgPool) -> Result<Vec<Uuid>> {
    let users = sqlx::query_scalar!(
        "SELECT DISTINCT owner_id FROM instances JOIN users ON users.id = owner_id WHERE live AND disabled"
    );
    Ok(users.fetch_all(db).await?)
}

/// Removes what described the files, and the user's secrets. The audit log and usage stay.
pub async fn forget_files(db: &PgPool, by: &Authorized<Administer>, user: Uuid) -> Result<()> {
    let mut transaction = db.begin().await?;
    let email = sqlx::query_scalar!("UPDATE users SET files_deleted = disabled WHERE id = $1 RETURNING email", user);
    let email = email.fetch_one(&mut *transaction).await?;
    sqlx::query!(
        "UPDATE instances SET status = 'stopped', deleted_at = now(), last_turn = NULL, glance = '{}', wanted = NULL
         WHERE owner_id = $1 AND deleted_at IS NULL",
        user
    )
    .execute(&mut *transaction)
    .await?;
    sqlx::query!(
        "WITH variables AS (DELETE FROM user_variables WHERE user_id = $1),
              measured AS (DELETE FROM homes WHERE user_id = $1),
              git_tokens AS (DELETE FROM git_tokens WHERE user_id = $1)
         DELETE FROM projects WHERE owner_id = $1",
        user
    )
    .execute(&mut *transaction)
    .await?;
    let entry = Entry::by(by, "user.files_deleted", user, json!({"email": email}));
    Entry { owner: Some(user), ..entry }.record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

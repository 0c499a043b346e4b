//! Shares. Triggers on the table tell the sockets of those whom a change concerns.

use agentwire_protocol::api::{Colleague, Page, Share, ShareRight, SharingPolicy};
use serde_json::json;
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use super::{Window, Word, audit::Entry, unwrap_words};
use crate::{
    authorize::{Administer, Authorized, LeaveInstance, ManageAccount, OnInstance, ViewOwnInstances},
    error::{Code, Error, Result},
};

/// People who can sign in, or are invited to. Oldest first.
pub async fn colleagues(
    db: &PgPool,
    _by: &Authorized<ManageAccount>,
    window: &Window<Uuid>,
) -> Result<Page<Colleague>> {
    let people = sqlx::query_as!(
        Colleague,
        "SELECT id, name, email FROM users WHERE NOT disabled AND NOT service AND id > $1 ORDER BY id LIMIT $2",
        window.after.unwrap_or(Uuid::nil()),
        window.rows(),
    );
    Ok(window.page(people.fetch_all(db).await?, |person| person.id, |person| person))
}

/// Oldest first.
pub async fn list(db: &PgPool, on: &OnInstance<ViewOwnInstances>) -> Result<Vec<Share>> {
    let rows = sqlx::query!(
        r#"SELECT id, name, email, rights AS "rights: Vec<Word<ShareRight>>"
           FROM shares JOIN users ON id = user_id WHERE instance_id = $1 ORDER BY shares.created_at"#,
        on.row().id
    );
    let shares = rows.fetch_all(db).await?.into_iter().map(|row| Share {
        user: Colleague { id: row.id, name: row.name, email: row.email },
        rights: unwrap_words(row.rights),
    });
    Ok(shares.collect())
}

pub async fn set(db: &PgPool, on: &OnInstance<ManageAccount>, user: Uuid, rights: Vec<ShareRight>) -> Result<Share> {
    let mut transaction = db.begin().await?;
    // The lock orders this against the user's offboarding, which removes their shares.
    let user = sqlx::query_as!(
        Colleague,
        "SELECT id, name, email FROM users WHERE id = $1 AND NOT disabled AND NOT service FOR SHARE",
        user
    );
    let user = user.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("person"))?;
    if rights.contains(&ShareRight::Drive) && !policy(&mut *transaction).await?.allow_drive {
        return Err(Error::new(Code::Forbidden, "An admin has switched off sharing with the right `drive`."));
    }
    sqlx::query!(
        "INSERT INTO shares (instance_id, user_id, rights) VALUES ($1, $2, $3)
         ON CONFLICT (instance_id, user_id) DO UPDATE SET rights = excluded.rights",
        on.row().id,
        user.id,
        &Vec::from_iter(rights.iter().map(ShareRight::to_string)),
    )
    .execute(&mut *transaction)
    .await?;
    let details = json!({"name": on.row().name, "email": user.email, "rights": rights});
    Entry::on(on, "share.granted", details).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(Share { user, rights })
}

pub async fn revoke(db: &PgPool, on: &OnInstance<LeaveInstance>, user: Uuid) -> Result<()> {
    if !on.is_own() && user != on.by().user_id() {
        return Err(Error::new(Code::Forbidden, "Only the instance's owner can end someone else's share."));
    }
    let mut transaction = db.begin().await?;
    let email = sqlx::query_scalar!(
        "DELETE FROM shares USING users WHERE instance_id = $1 AND user_id = $2 AND id = user_id RETURNING email",
        on.row().id,
        user,
    );
    let email = email.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("share"))?;
    Entry::on(on, "share.revoked", json!({"name": on.row().name, "email": email})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn policy(db: impl PgExecutor<'_>) -> Result<SharingPolicy> {
    Ok(sqlx::query_as!(SharingPolicy, "SELECT drive_sharing AS allow_drive FROM team").fetch_one(db).await?)
}

pub async fn set_policy(db: &PgPool, by: &Authorized<Administer>, policy: SharingPolicy) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE team SET drive_sharing = $1", policy.allow_drive).execute(&mut *transaction).await?;
    Entry::by(by, "sharing.changed", by.user_id(), json!(policy)).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

//! Setting a password: with the old one, with an admin's link, or with the operator's.

use std::net::IpAddr;

use agentwire_protocol::api::User;
use serde_json::json;
use sqlx::{PgConnection, PgPool};
use uuid::Uuid;

use super::{
    audit::Entry,
    idempotency::Attempt,
    links::{Issued, Link, Parties},
    logins, offboarding, users,
};
use crate::{
    authorize::{Authorized, ManageAccount, ManageTeam},
    error::{Code, Error, Result},
    keys::{Keys, random_secret},
};

pub async fn hash_of(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<Option<String>> {
    Ok(sqlx::query_scalar!("SELECT password_hash FROM users WHERE id = $1", by.user_id()).fetch_one(db).await?)
}

/// `checked` is the hash that the caller's old password matched.
pub async fn change(db: &PgPool, by: &Authorized<ManageAccount>, checked: &str, hash: &str) -> Result<()> {
    let user = by.user_id();
    let mut transaction = db.begin().await?;
    let update =
        sqlx::query!("UPDATE users SET password_hash = $3 WHERE id = $1 AND password_hash = $2", user, checked, hash);
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::Conflict, "The password has just been changed from somewhere else."));
    }
    shut_out_others(&mut transaction, user, by.caller().login()).await?;
    Entry::by(by, "password.changed", user, json!({})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// With an invite or a reset link.
pub async fn choose(db: &PgPool, secret: &str, hash: &str, address: Option<IpAddr>) -> Result<User> {
    let mut transaction = db.begin().await?;
    let id = Link::Invite.redeem(&mut *transaction, secret).await?.user.ok_or_else(|| Link::Invite.refusal())?;
    let action = if has_joined(&users::get(&mut *transaction, id).await?) { "password.reset" } else { "user.joined" };
    // An intruder may have connected an identity of their own.
    let update = sqlx::query!(
        "UPDATE users SET password_hash = $2, oidc_issuer = NULL, oidc_subject = NULL WHERE id = $1 AND NOT disabled",
        id,
        hash
    );
    if update.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Link::Invite.refusal());
    }
    shut_out_others(&mut transaction, id, None).await?;
    // An intruder's token would outlast the password.
    sqlx::query!("DELETE FROM api_tokens WHERE user_id = $1", id).execute(&mut *transaction).await?;
    Entry::of_user(id, action, id, address).record(&mut *transaction).await?;
    let user = users::get(&mut *transaction, id).await?;
    transaction.commit().await?;
    Ok(user)
}

/// The old password works until the link is used. Someone who has never signed in gets a new invite.
pub async fn issue_reset(
    db: &PgPool,
    keys: &Keys,
    by: &Authorized<ManageTeam>,
    attempt: Option<&Attempt>,
    id: Uuid,
) -> Result<Issued> {
    let mut transaction = db.begin().await?;
    let user = users::get(&mut *transaction, id).await?;
    if user.service {
        return Err(Error::new(Code::Conflict, "A service account has no password. Give it a new token instead."));
    }
    if user.disabled {
        return Err(Error::new(Code::Conflict, "This user is offboarded. Restore the account first."));
    }
    let link = if has_joined(&user) { Link::Reset } else { Link::Invite };
    let parties = Parties { user: Some(id), issuer: Some(by.user_id()), login: None };
    let entry = Entry { owner: Some(id), ..Entry::by(by, "password.link_issued", id, json!({"email": user.email})) };
    let issued = link.issue_once(&mut transaction, keys, attempt, parties, entry).await?;
    transaction.commit().await?;
    Ok(issued)
}

/// For the operator, who has the database anyway: makes the user an enabled admin, with a reset link.
pub async fn recover(db: &PgPool, user: &User) -> Result<Issued> {
    let id = Some(user.id);
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE users SET admin = true, disabled = false, files_deleted = false WHERE id = $1", id)
        .execute(&mut *transaction)
        .await?;
    if user.disabled {
        offboarding::end_access(&mut transaction, user.id).await?;
    }
    let issued =
        Link::Reset.issue(&mut *transaction, random_secret(), Parties { user: id, ..Parties::default() }).await?;
    let details = json!({"email": user.email, "promoted": !user.admin, "restored": user.disabled});
    let entry = Entry { action: "user.recovered", owner: id, actor: None, subject: id, address: None, details };
    entry.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(issued)
}

fn has_joined(user: &User) -> bool {
    user.has_password || user.has_sso
}

/// Whoever knew the old password, or holds a link from before, must not stay in.
async fn shut_out_others(transaction: &mut PgConnection, user: Uuid, kept_login: Option<Uuid>) -> Result<()> {
    logins::end_all_but(transaction, user, kept_login).await?;
    Link::Reset.withdraw(&mut *transaction, user).await?;
    Link::Pairing.withdraw(transaction, user).await
}

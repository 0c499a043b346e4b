//! Accounts.

use std::net::IpAddr;

use agentwire_protocol::api::{Page, User, UserChange};
use serde_json::json;
use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use super::{
    Lock, Window,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    links::{Link, Parties},
    lock, offboarding,
};
use crate::{
    authorize::{Administer, Authorized, ManageTeam, Owner},
    error::{Code, Error, Result},
};

pub struct Account {
    pub email: String,
    pub name: String,
    pub password_hash: Option<String>,
    pub admin: bool,
}

macro_rules! returning_user {
    ($query:literal $(, $argument:expr)* $(,)?) => {
        sqlx::query_as!(User, $query + " RETURNING id, email, name, admin, disabled, files_deleted, service, has_password, has_sso, created_at" $(, $argument)*)
    };
}

macro_rules! select_users {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(User, "SELECT id, email, name, admin, disabled, files_deleted, service, has_password, has_sso, created_at FROM users " + $filter $(, $argument)*)
    };
}

pub async fn count(db: impl PgExecutor<'_>) -> Result<i64> {
    Ok(sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM users"#).fetch_one(db).await?)
}

pub async fn get(db: impl PgExecutor<'_>, id: Uuid) -> Result<User> {
    select_users!("WHERE id = $1", id).fetch_optional(db).await?.ok_or_else(|| Error::not_found("user"))
}

pub async fn by_email(db: &PgPool, email: &str) -> Result<Option<User>> {
    Ok(select_users!("WHERE email = $1", email).fetch_optional(db).await?)
}

pub async fn admin_emails(db: &PgPool) -> Result<Vec<String>> {
    Ok(sqlx::query_scalar!("SELECT email FROM users WHERE admin ORDER BY email").fetch_all(db).await?)
}

/// The number that a user's uid derives from.
pub async fn number(db: &PgPool, of: &impl Owner) -> Result<i32> {
    Ok(sqlx::query_scalar!("SELECT number FROM users WHERE id = $1", of.owner_id()).fetch_one(db).await?)
}

pub enum FirstAdminProof<'a> {
    SetupLink {
        secret: &'a str,
        address: Option<IpAddr>,
    },
    /// The operator named the admin in the server's environment.
    Environment,
}

/// Does nothing once any user exists.
pub async fn create_first_admin(db: &PgPool, proof: FirstAdminProof<'_>, account: &Account) -> Result<Option<User>> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Accounts).await?;
    if count(&mut *transaction).await? > 0 {
        return Ok(None);
    }
    let address = match proof {
        FirstAdminProof::SetupLink { secret, address } => {
            Link::Setup.redeem(&mut *transaction, secret).await.map(|_| address)?
        }
        FirstAdminProof::Environment => None,
    };
    let user = insert(&mut transaction, Uuid::now_v7(), account).await?;
    Entry::of_user(user.id, "user.created", user.id, address).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(Some(user))
}

/// An account without a password gets an invite, whose secret `invite_secret` derives from the user's id.
pub async fn create(
    db: &PgPool,
    by: &Authorized<Administer>,
    attempt: Option<&Attempt>,
    account: &Account,
    invite_secret: impl Fn(Uuid) -> String,
) -> Result<User> {
    if account.admin {
        check_may_appoint(by)?;
    }
    let id = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    if let Some(id) = earlier_id(&mut transaction, attempt, id).await? {
        return get(&mut *transaction, id).await;
    }
    let user = insert(&mut transaction, id, account).await?;
    if account.password_hash.is_none() {
        let parties = Parties { user: Some(id), issuer: Some(by.user_id()), login: None };
        Link::Invite.issue(&mut *transaction, invite_secret(id), parties).await?;
    }
    let entry = Entry::by(by, "user.created", id, json!({"email": user.email, "admin": user.admin}));
    Entry { owner: Some(id), ..entry }.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(user)
}

/// Oldest first.
pub async fn list(db: &PgPool, _by: &Authorized<Administer>, window: &Window<Uuid>) -> Result<Page<User>> {
    let after = window.after.unwrap_or(Uuid::nil());
    let users = select_users!("WHERE id > $1 ORDER BY id LIMIT $2", after, window.rows()).fetch_all(db).await?;
    Ok(window.page(users, |user| user.id, |user| user))
}

/// Disabling is offboarding: all of the user's access ends for good.
pub async fn change(db: &PgPool, by: &Authorized<Administer>, id: Uuid, change: &UserChange) -> Result<User> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Accounts).await?;
    let before = get(&mut *transaction, id).await?;
    if before.service && change.admin == Some(true) {
        return Err(Error::new(Code::Conflict, "A service account cannot be an admin."));
    }
    let user = returning_user!(
        "UPDATE users SET disabled = $2, admin = $3, files_deleted = files_deleted AND $2 WHERE id = $1",
        id,
        change.disabled.unwrap_or(before.disabled),
        change.admin.unwrap_or(before.admin),
    );
    let user = user.fetch_one(&mut *transaction).await?;
    if user.admin && !before.admin || user.admin && before.disabled && !user.disabled {
        check_may_appoint(by)?;
    }
    if before.admin && (user.disabled || !user.admin) {
        if !has_admin(&mut transaction, None).await? {
            return Err(Error::new(
                Code::LastAdmin,
                "This is the last admin who can sign in. Make another admin first.",
            ));
        }
        withdraw_links_of(&mut transaction, id).await?;
    }
    // On restoring too: a call that was under way at the offboarding may have stored a token or a share just after it.
    if user.disabled || before.disabled {
        offboarding::end_access(&mut transaction, id).await?;
    }
    let action = match (before.disabled, user.disabled) {
        (false, true) => "user.offboarded",
        (true, false) => "user.restored",
        _ => "user.changed",
    };
    let details = json!({"email": user.email, "admin": user.admin, "disabled": user.disabled});
    Entry { owner: Some(id), ..Entry::by(by, action, id, details) }.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(user)
}

/// Otherwise a token could make itself an admin's login, which outlives it and reaches into every account.
fn check_may_appoint(by: &Authorized<Administer>) -> Result<()> {
    let refusal = || Error::new(Code::Forbidden, "Making or restoring an admin needs a login, not an API token.");
    by.also::<ManageTeam>().map(drop).ok_or_else(refusal)
}

/// Whether an admin other than `besides` can sign in.
pub(super) async fn has_admin(transaction: &mut PgConnection, besides: Option<Uuid>) -> Result<bool> {
    let admin = sqlx::query!("SELECT id FROM approvers WHERE id IS DISTINCT FROM $1 LIMIT 1", besides);
    Ok(admin.fetch_optional(transaction).await?.is_some())
}

/// A former admin may have kept a copy of the links that they made for others.
pub(super) async fn withdraw_links_of(transaction: &mut PgConnection, admin: Uuid) -> Result<()> {
    sqlx::query!("DELETE FROM one_time_links WHERE issued_by = $1", admin).execute(transaction).await?;
    Ok(())
}

pub(super) async fn insert(transaction: &mut PgConnection, id: Uuid, account: &Account) -> Result<User> {
    let user = returning_user!(
        "INSERT INTO users (id, email, name, password_hash, admin) VALUES ($1, $2, $3, $4, $5)",
        id,
        account.email,
        account.name,
        account.password_hash,
        account.admin,
    );
    Ok(user.fetch_one(transaction).await?)
}

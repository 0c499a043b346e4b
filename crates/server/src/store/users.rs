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
    links::Link,
    lock,
};
use crate::{
    authorize::{Administer, Authorized, Owner},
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
        sqlx::query_as!(User, $query + " RETURNING id, email, name, admin, disabled, created_at" $(, $argument)*)
    };
}

macro_rules! select_users {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(User, "SELECT id, email, name, admin, disabled, created_at FROM users " + $filter $(, $argument)*)
    };
}

pub async fn count(db: impl PgExecutor<'_>) -> Result<i64> {
    Ok(sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM users"#).fetch_one(db).await?)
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
            Link::Setup.redeem(&mut transaction, secret).await.map(|_| address)?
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
    let id = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    if let Some(id) = earlier_id(&mut transaction, attempt, id).await? {
        return Ok(select_users!("WHERE id = $1", id).fetch_one(&mut *transaction).await?);
    }
    let user = insert(&mut transaction, id, account).await?;
    if account.password_hash.is_none() {
        Link::Invite.issue(&mut *transaction, &invite_secret(id), Some(id)).await?;
    }
    let entry = Entry::by(by, "user.created", id, json!({"email": user.email, "admin": user.admin}));
    Entry { owner: Some(id), ..entry }.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(user)
}

pub async fn accept_invite(db: &PgPool, secret: &str, password_hash: &str, address: Option<IpAddr>) -> Result<User> {
    let mut transaction = db.begin().await?;
    let id = Link::Invite.redeem(&mut transaction, secret).await?;
    let user = returning_user!("UPDATE users SET password_hash = $2 WHERE id = $1 AND NOT disabled", id, password_hash);
    let user = user.fetch_optional(&mut *transaction).await?.ok_or_else(|| Link::Invite.refusal())?;
    Entry::of_user(user.id, "user.joined", user.id, address).record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(user)
}

/// Oldest first.
pub async fn list(db: &PgPool, _by: &Authorized<Administer>, window: &Window<Uuid>) -> Result<Page<User>> {
    let after = window.after.unwrap_or(Uuid::nil());
    let users = select_users!("WHERE id > $1 ORDER BY id LIMIT $2", after, window.rows()).fetch_all(db).await?;
    Ok(window.page(users, |user| user.id, |user| user))
}

/// Disabling ends the user's logins and API tokens for good.
pub async fn change(db: &PgPool, by: &Authorized<Administer>, id: Uuid, change: &UserChange) -> Result<User> {
    let mut transaction = db.begin().await?;
    lock(&mut transaction, Lock::Accounts).await?;
    let user = returning_user!(
        "UPDATE users SET disabled = coalesce($2, disabled), admin = coalesce($3, admin) WHERE id = $1",
        id,
        change.disabled,
        change.admin,
    );
    let user = user.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("user"))?;
    let an_admin =
        sqlx::query!("SELECT id FROM users WHERE admin AND NOT disabled AND password_hash IS NOT NULL LIMIT 1");
    if an_admin.fetch_optional(&mut *transaction).await?.is_none() {
        return Err(Error::new(Code::LastAdmin, "This is the last admin who can sign in. Make another admin first."));
    }
    if user.disabled {
        sqlx::query!(
            "WITH logins AS (DELETE FROM logins WHERE user_id = $1) DELETE FROM api_tokens WHERE user_id = $1",
            id
        )
        .execute(&mut *transaction)
        .await?;
    }
    let details = json!({"email": user.email, "admin": user.admin, "disabled": user.disabled});
    Entry { owner: Some(id), ..Entry::by(by, "user.changed", id, details) }.record(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(user)
}

async fn insert(transaction: &mut PgConnection, id: Uuid, account: &Account) -> Result<User> {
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

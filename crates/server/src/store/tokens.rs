//! API tokens. Only their hashes are stored.

use agentwire_protocol::api::{ApiToken, Page, Scope, Timestamp};
use serde_json::json;
use sqlx::PgPool;
use uuid::Uuid;

use super::{
    Window, Word,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
    unwrap_words,
};
use crate::{
    auth::Credential,
    authorize::{Authorized, ManageAccount, ReadProfile, Right},
    error::{Error, Result},
    keys::hash_secret,
};

pub struct Grant<'a> {
    pub name: &'a str,
    pub scopes: &'a [Scope],
    pub expires_at: Timestamp,
}

struct Row {
    id: Uuid,
    name: String,
    scopes: Vec<Word<Scope>>,
    created_at: Timestamp,
    expires_at: Timestamp,
    last_used_at: Option<Timestamp>,
}

impl From<Row> for ApiToken {
    fn from(Row { id, name, scopes, created_at, expires_at, last_used_at }: Row) -> Self {
        Self { id, name, scopes: unwrap_words(scopes), created_at, expires_at, last_used_at }
    }
}

macro_rules! select_tokens {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, name, scopes AS "scopes: _", created_at, expires_at, last_used_at
               FROM api_tokens WHERE user_id = $1 "# + $filter
            $(, $argument)*
        )
    };
}

/// `secret` derives the token from its id.
pub async fn create(
    db: &PgPool,
    by: &Authorized<ManageAccount>,
    attempt: Option<&Attempt>,
    grant: &Grant<'_>,
    secret: impl Fn(Uuid) -> String,
) -> Result<ApiToken> {
    let new_id = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    let earlier = earlier_id(&mut transaction, attempt, new_id).await?;
    if earlier.is_none() {
        let scopes: Vec<String> = grant.scopes.iter().map(Scope::to_string).collect();
        sqlx::query!(
            "INSERT INTO api_tokens (id, user_id, name, token_hash, scopes, expires_at) VALUES ($1, $2, $3, $4, $5, $6)",
            new_id,
            by.user_id(),
            grant.name,
            hash_secret(&secret(new_id)),
            &scopes,
            grant.expires_at,
        )
        .execute(&mut *transaction)
        .await?;
        let details = json!({"name": grant.name, "scopes": scopes});
        Entry::by(by, "token.created", new_id, details).record(&mut *transaction).await?;
    }
    let row = select_tokens!("AND id = $2", by.user_id(), earlier.unwrap_or(new_id));
    let row = row.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("token any more"))?;
    transaction.commit().await?;
    Ok(row.into())
}

/// Newest first.
pub async fn list(db: &PgPool, by: &Authorized<ManageAccount>, window: &Window<Uuid>) -> Result<Page<ApiToken>> {
    let before = window.after.unwrap_or(Uuid::max());
    let rows = select_tokens!("AND id < $2 ORDER BY id DESC LIMIT $3", by.user_id(), before, window.rows());
    Ok(window.page(rows.fetch_all(db).await?, |row| row.id, ApiToken::from))
}

/// The one that the caller is using, if it is one.
pub async fn current(db: &PgPool, by: &Authorized<ReadProfile>) -> Result<Option<ApiToken>> {
    let Credential::ApiToken { id, .. } = by.caller().credential() else { return Ok(None) };
    Ok(select_tokens!("AND id = $2", by.user_id(), *id).fetch_optional(db).await?.map(ApiToken::from))
}

pub async fn revoke_current(db: &PgPool, by: &Authorized<ReadProfile>) -> Result<()> {
    let Credential::ApiToken { id, .. } = by.caller().credential() else { return Err(Error::not_found("token")) };
    delete(db, by, *id).await
}

pub async fn revoke(db: &PgPool, by: &Authorized<ManageAccount>, id: Uuid) -> Result<()> {
    delete(db, by, id).await
}

async fn delete(db: &PgPool, by: &Authorized<impl Right>, id: Uuid) -> Result<()> {
    let mut transaction = db.begin().await?;
    let name =
        sqlx::query_scalar!("DELETE FROM api_tokens WHERE user_id = $1 AND id = $2 RETURNING name", by.user_id(), id);
    let name = name.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("token"))?;
    Entry::by(by, "token.revoked", id, json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

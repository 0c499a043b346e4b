//! From a credential to its user. A disabled user has none.

use agentwire_protocol::api::{Scope, User};
use sqlx::PgPool;
use uuid::Uuid;

use super::{Word, unwrap_words};
use crate::{
    auth::{Credential, Identity},
    error::Result,
};

/// The user in a row that has all the columns of one.
macro_rules! user_in {
    ($row:ident) => {
        User {
            id: $row.id,
            email: $row.email,
            name: $row.name,
            admin: $row.admin,
            disabled: $row.disabled,
            files_deleted: $row.files_deleted,
            service: $row.service,
            has_password: $row.has_password,
            has_sso: $row.has_sso,
            created_at: $row.created_at,
        }
    };
}

pub async fn by_login(db: &PgPool, login: Uuid) -> Result<Option<Identity>> {
    let row = sqlx::query!(
        "SELECT u.id, email, u.name, admin, disabled, files_deleted, service, has_password, has_sso, u.created_at,
                expires_at
         FROM logins l JOIN users u ON u.id = user_id WHERE l.id = $1 AND expires_at > now() AND NOT disabled",
        login
    );
    Ok(row.fetch_optional(db).await?.map(|row| Identity {
        credential: Credential::Login { id: login },
        expires_at: Some(row.expires_at),
        user: user_in!(row),
    }))
}

pub async fn by_api_token(db: &PgPool, hash: &[u8]) -> Result<Option<Identity>> {
    let row = sqlx::query!(
        r#"SELECT u.id, email, u.name, admin, disabled, files_deleted, service, has_password, has_sso, u.created_at,
                expires_at, t.id AS token_id,
                  scopes AS "scopes: Vec<Word<Scope>>", last_used_at > now() - interval '1 minute' AS used_lately
           FROM api_tokens t JOIN users u ON u.id = user_id
           WHERE token_hash = $1 AND expires_at > now() AND NOT disabled"#,
        hash
    );
    let Some(row) = row.fetch_optional(db).await? else {
        return Ok(None);
    };
    // Once a minute, so that reading does not cost a write.
    if row.used_lately != Some(true) {
        sqlx::query!("UPDATE api_tokens SET last_used_at = now() WHERE id = $1", row.token_id).execute(db).await?;
    }
    Ok(Some(Identity {
        credential: Credential::ApiToken { id: row.token_id, scopes: unwrap_words(row.scopes) },
        expires_at: Some(row.expires_at),
        user: user_in!(row),
    }))
}

pub async fn by_instance_token(db: &PgPool, hash: &[u8]) -> Result<Option<Identity>> {
    let row = sqlx::query!(
        "SELECT u.id, email, u.name, admin, disabled, files_deleted, service, has_password, has_sso, u.created_at,
                i.id AS instance_id, i.roles
         FROM instances i JOIN users u ON u.id = owner_id WHERE token_hash = $1 AND live AND NOT disabled",
        hash
    );
    Ok(row.fetch_optional(db).await?.map(|row| Identity {
        credential: Credential::Instance {
            id: row.instance_id,
            coordinates: row.roles.iter().any(|role| role == agentwire_recipe::COORDINATOR_ROLE),
        },
        expires_at: None,
        user: user_in!(row),
    }))
}

/// The user with this email, if they have a password, and its hash.
pub async fn by_email(db: &PgPool, email: &str) -> Result<Option<(Uuid, String)>> {
    let row = sqlx::query!("SELECT id, password_hash FROM users WHERE email = $1 AND NOT disabled", email);
    Ok(row.fetch_optional(db).await?.and_then(|row| Some((row.id, row.password_hash?))))
}

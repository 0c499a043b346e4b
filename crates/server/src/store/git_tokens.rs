//! Users' tokens for git hosts, sealed with the server's key.

use agentwire_protocol::{api::GitToken, runner::GitCredential};
use serde_json::json;
use sqlx::PgPool;
use uuid::Uuid;

use super::audit::Entry;
use crate::{
    authorize::{Authorized, ManageAccount, Owner},
    error::{Code, Error, Result},
    keys::Keys,
};

/// Each goes into the environment of every git command that reaches a remote.
const MAX_TOKENS: i64 = 20;

/// An origin has a colon, so this is never the label of a variable.
fn label(user: Uuid, origin: &str) -> Vec<u8> {
    [user.as_bytes(), origin.as_bytes()].concat()
}

pub async fn set(db: &PgPool, keys: &Keys, by: &Authorized<ManageAccount>, new: &GitCredential) -> Result<()> {
    let user = by.user_id();
    let sealed = keys.seal(&label(user, &new.origin), &new.token).map_err(Error::internal)?;
    let mut transaction = db.begin().await?;
    let upsert = sqlx::query!(
        "INSERT INTO git_tokens (user_id, origin, username, sealed_token)
         SELECT $1, $2, $3, $4 WHERE (SELECT count(*) FROM git_tokens WHERE user_id = $1 AND origin <> $2) < $5
         ON CONFLICT (user_id, origin) DO UPDATE SET username = $3, sealed_token = $4",
        user,
        new.origin,
        new.username,
        sealed,
        MAX_TOKENS,
    );
    if upsert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::LimitReached, format!("You have {MAX_TOKENS} git tokens. Remove one first.")));
    }
    Entry::by(by, "git_token.set", user, json!({"origin": new.origin})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove(db: &PgPool, by: &Authorized<ManageAccount>, origin: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal = sqlx::query!("DELETE FROM git_tokens WHERE user_id = $1 AND origin = $2", by.user_id(), origin);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("git token"));
    }
    Entry::by(by, "git_token.removed", by.user_id(), json!({"origin": origin})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn list(db: &PgPool, by: &Authorized<ManageAccount>) -> Result<Vec<GitToken>> {
    let user = by.user_id();
    let rows =
        sqlx::query_as!(GitToken, "SELECT origin, username FROM git_tokens WHERE user_id = $1 ORDER BY origin", user);
    Ok(rows.fetch_all(db).await?)
}

/// The values, for the owner's runner and nobody else.
pub async fn unseal_all(db: &PgPool, keys: &Keys, of: &impl Owner) -> Result<Vec<GitCredential>> {
    let user = of.owner_id();
    let rows = sqlx::query!("SELECT origin, username, sealed_token FROM git_tokens WHERE user_id = $1", user);
    (rows.fetch_all(db).await?.into_iter())
        .map(|row| match keys.unseal(&label(user, &row.origin), &row.sealed_token) {
            Ok(token) => Ok(GitCredential { origin: row.origin, username: row.username, token }),
            Err(_) => {
                let detail = format!("The token for {} was stored under another server key. Set it again.", row.origin);
                Err(Error::new(Code::Conflict, detail))
            }
        })
        .collect()
}

//! Users' environment variables, sealed with the server's key.

use agentwire_protocol::{
    api::{Page, Variable},
    runner::Variables,
};
use serde_json::json;
use sqlx::PgPool;
use uuid::Uuid;

use super::{Window, audit::Entry};
use crate::{
    authorize::{Authorized, ManageAccount, Owner},
    error::{Code, Error, Result},
    keys::Keys,
};

/// All of them must fit a new process's environment, with room to spare.
const MAX_BYTES_FOR_A_USER: i64 = 512 << 10;

fn label(user: Uuid, name: &str) -> Vec<u8> {
    [user.as_bytes(), name.as_bytes()].concat()
}

pub async fn set(db: &PgPool, keys: &Keys, by: &Authorized<ManageAccount>, name: &str, value: &str) -> Result<()> {
    let user = by.user_id();
    let sealed = keys.seal(&label(user, name), value).map_err(Error::internal)?;
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO user_variables (user_id, name, sealed_value) VALUES ($1, $2, $3)
         ON CONFLICT (user_id, name) DO UPDATE SET sealed_value = $3, updated_at = now()",
        user,
        name,
        sealed,
    )
    .execute(&mut *transaction)
    .await?;
    let total = sqlx::query_scalar!(
        "SELECT sum(length(name) + length(sealed_value)) FROM user_variables WHERE user_id = $1",
        user
    );
    if total.fetch_one(&mut *transaction).await? > Some(MAX_BYTES_FOR_A_USER) {
        let detail = format!("Your variables would take more than {MAX_BYTES_FOR_A_USER} bytes. Remove some first.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    Entry::by(by, "variable.set", user, json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove(db: &PgPool, by: &Authorized<ManageAccount>, name: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal = sqlx::query!("DELETE FROM user_variables WHERE user_id = $1 AND name = $2", by.user_id(), name);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("variable"));
    }
    Entry::by(by, "variable.removed", by.user_id(), json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn list(db: &PgPool, by: &Authorized<ManageAccount>, window: &Window<String>) -> Result<Page<Variable>> {
    let variables = sqlx::query_as!(
        Variable,
        "SELECT name, updated_at FROM user_variables WHERE user_id = $1 AND name > $2 ORDER BY name LIMIT $3",
        by.user_id(),
        window.after.as_deref().unwrap_or_default(),
        window.rows(),
    );
    Ok(window.page(variables.fetch_all(db).await?, |variable| variable.name.clone(), |variable| variable))
}

/// The values, for the owner's runner and nobody else.
pub async fn unseal_all(db: &PgPool, keys: &Keys, of: &impl Owner) -> Result<Variables> {
    let user = of.owner_id();
    let rows =
        sqlx::query!("SELECT name, sealed_value FROM user_variables WHERE user_id = $1", user).fetch_all(db).await?;
    rows.into_iter()
        .map(|row| match keys.unseal(&label(user, &row.name), &row.sealed_value) {
            Ok(value) => Ok((row.name, value)),
            Err(_) => {
                let detail = format!("{} was stored under another server key. Set it again, or remove it.", row.name);
                Err(Error::new(Code::Conflict, detail))
            }
        })
        .collect()
}

//! Environment variables, a user's or the team's, sealed with the server's key.

use agentwire_protocol::api::{Page, Variable};
use serde_json::json;
use sqlx::PgPool;
use uuid::Uuid;

use super::{Window, audit::Entry};
use crate::{
    authorize::{Authorized, ManageAccount, ManageTeam, Owner, Right},
    error::{Code, Error, Result},
    keys::Keys,
};

/// For a user, and again for the team. Both must fit a new process's environment, with room to spare.
const MAX_TOTAL_BYTES: i64 = 512 << 10;
/// The `holder` of the team's variables.
const TEAM: Uuid = Uuid::nil();

/// A right over one set of variables.
pub trait Holder: Right {
    const IS_TEAM: bool;
}

impl Holder for ManageAccount {
    const IS_TEAM: bool = false;
}

impl Holder for ManageTeam {
    const IS_TEAM: bool = true;
}

fn holder<R: Holder>(by: &Authorized<R>) -> Uuid {
    if R::IS_TEAM { TEAM } else { by.user_id() }
}

fn label(holder: Uuid, name: &str) -> Vec<u8> {
    [holder.as_bytes(), name.as_bytes()].concat()
}

pub async fn set<R: Holder>(db: &PgPool, keys: &Keys, by: &Authorized<R>, name: &str, value: &str) -> Result<()> {
    let holder = holder(by);
    let sealed = keys.seal(&label(holder, name), value).map_err(Error::internal)?;
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO user_variables (user_id, name, sealed_value) VALUES ($1, $2, $3)
         ON CONFLICT (holder, name) DO UPDATE SET sealed_value = $3, updated_at = now()",
        Some(holder).filter(|_| !R::IS_TEAM),
        name,
        sealed,
    )
    .execute(&mut *transaction)
    .await?;
    let total = sqlx::query_scalar!(
        "SELECT sum(length(name) + length(sealed_value)) FROM user_variables WHERE holder = $1",
        holder
    );
    if total.fetch_one(&mut *transaction).await? > Some(MAX_TOTAL_BYTES) {
        let whose = if R::IS_TEAM { "The team's" } else { "Your" };
        let detail = format!("{whose} variables would take more than {MAX_TOTAL_BYTES} bytes. Remove some first.");
        return Err(Error::new(Code::LimitReached, detail));
    }
    let action = if R::IS_TEAM { "team_variable.set" } else { "variable.set" };
    Entry::by(by, action, by.user_id(), json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove<R: Holder>(db: &PgPool, by: &Authorized<R>, name: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal = sqlx::query!("DELETE FROM user_variables WHERE holder = $1 AND name = $2", holder(by), name);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("variable"));
    }
    let action = if R::IS_TEAM { "team_variable.removed" } else { "variable.removed" };
    Entry::by(by, action, by.user_id(), json!({"name": name})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn list(db: &PgPool, by: &Authorized<ManageAccount>, window: &Window<String>) -> Result<Page<Variable>> {
    names(db, by.user_id(), window).await
}

/// Everyone's instances get them, so everyone may see their names.
pub async fn list_team(
    db: &PgPool,
    _by: &Authorized<ManageAccount>,
    window: &Window<String>,
) -> Result<Page<Variable>> {
    names(db, TEAM, window).await
}

async fn names(db: &PgPool, holder: Uuid, window: &Window<String>) -> Result<Page<Variable>> {
    let variables = sqlx::query_as!(
        Variable,
        "SELECT name, updated_at FROM user_variables WHERE holder = $1 AND name > $2 ORDER BY name LIMIT $3",
        holder,
        window.after.as_deref().unwrap_or_default(),
        window.rows(),
    );
    Ok(window.page(variables.fetch_all(db).await?, |variable| variable.name.clone(), |variable| variable))
}

/// The team's values and then the owner's, for the owner's runner and nobody else. A name may come twice.
pub async fn unseal_all(db: &PgPool, keys: &Keys, of: &impl Owner) -> Result<Vec<(String, String)>> {
    let rows = sqlx::query!(
        "SELECT holder, name, sealed_value FROM user_variables WHERE holder IN ($1, $2) ORDER BY holder",
        TEAM,
        of.owner_id()
    );
    (rows.fetch_all(db).await?.into_iter())
        .map(|row| match keys.unseal(&label(row.holder, &row.name), &row.sealed_value) {
            Ok(value) => Ok((row.name, value)),
            Err(_) => {
                let cure = match row.holder {
                    TEAM => "It is the team's: ask an admin to set it again, or remove it.",
                    _ => "Set it again, or remove it.",
                };
                Err(Error::new(Code::Conflict, format!("{} was stored under another server key. {cure}", row.name)))
            }
        })
        .collect()
}

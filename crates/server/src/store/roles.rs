//! The team's roles and each user's, kept as the files that they were given as, and each user's preferences.

use agentwire_protocol::api::{Choices, Role, RoleScope};
use serde_json::json;
use sqlx::{PgPool, types::Json};
use uuid::Uuid;

use super::audit::Entry;
use crate::{
    authorize::{Administer, Authorized, ManageAccount, Owner},
    error::{Code, Error, Result},
};

/// For a user, and again for the team. Every start reads them all.
const MAX_ROLES: i64 = 100;

/// Whose roles are changed.
pub enum Shelf<'a> {
    Own(&'a Authorized<ManageAccount>),
    Team(&'a Authorized<Administer>),
}

impl Shelf<'_> {
    pub fn scope(&self) -> RoleScope {
        match self {
            Self::Own(_) => RoleScope::User,
            Self::Team(_) => RoleScope::Team,
        }
    }

    fn owner(&self) -> Option<Uuid> {
        match self {
            Self::Own(by) => Some(by.user_id()),
            Self::Team(_) => None,
        }
    }

    fn audit(&self, action: &'static str, name: &str) -> Entry {
        let details = json!({"name": name, "scope": self.scope()});
        match self {
            Self::Own(by) => Entry::by(by, action, by.user_id(), details),
            Self::Team(by) => Entry::by(by, action, by.user_id(), details),
        }
    }
}

/// The user's, then the team's.
pub async fn visible(db: &PgPool, to: &impl Owner) -> Result<Vec<Role>> {
    let rows = sqlx::query!(
        "SELECT owner_id, name, source FROM roles
         WHERE coalesce(owner_id, '00000000-0000-0000-0000-000000000000') IN ($1, '00000000-0000-0000-0000-000000000000')
         ORDER BY owner_id, name",
        to.owner_id(),
    );
    let mut roles = Vec::new();
    for row in rows.fetch_all(db).await? {
        let scope = if row.owner_id.is_some() { RoleScope::User } else { RoleScope::Team };
        roles.push(agentwire_recipe::parse_role(&format!("{}.md", row.name), &row.source, scope)?.0);
    }
    Ok(roles)
}

pub async fn put(db: &PgPool, shelf: &Shelf<'_>, role: &Role) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO roles (owner_id, name, source) VALUES ($1, $2, $3)
         ON CONFLICT (coalesce(owner_id, '00000000-0000-0000-0000-000000000000'), name)
         DO UPDATE SET source = $3, updated_at = now()",
        shelf.owner(),
        role.name,
        role.source,
    )
    .execute(&mut *transaction)
    .await?;
    let count = sqlx::query_scalar!("SELECT count(*) FROM roles WHERE owner_id IS NOT DISTINCT FROM $1", shelf.owner());
    if count.fetch_one(&mut *transaction).await? > Some(MAX_ROLES) {
        return Err(Error::new(Code::LimitReached, format!("There can be {MAX_ROLES} roles here. Remove one first.")));
    }
    shelf.audit("role.saved", &role.name).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove(db: &PgPool, shelf: &Shelf<'_>, name: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal =
        sqlx::query!("DELETE FROM roles WHERE owner_id IS NOT DISTINCT FROM $1 AND name = $2", shelf.owner(), name);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("role"));
    }
    shelf.audit("role.removed", name).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn preferences(db: &PgPool, of: &impl Owner) -> Result<Choices> {
    let stored = sqlx::query_scalar!(
        r#"SELECT preferences AS "choices: Json<Choices>" FROM users WHERE id = $1"#,
        of.owner_id()
    );
    Ok(stored.fetch_one(db).await?.0)
}

pub async fn set_preferences(db: &PgPool, by: &Authorized<ManageAccount>, choices: &Choices) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE users SET preferences = $2 WHERE id = $1", by.user_id(), json!(choices))
        .execute(&mut *transaction)
        .await?;
    Entry::by(by, "preferences.saved", by.user_id(), json!(choices)).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

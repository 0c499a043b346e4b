//! Service accounts: users who are no person. Nothing ties one to the admin who made it.

use agentwire_protocol::api::{Page, Person, ServiceAccount, Timestamp};
use serde_json::json;
use sqlx::{PgConnection, PgPool, types::Json};
use uuid::Uuid;

use super::{
    Window,
    audit::Entry,
    idempotency::{Attempt, earlier_id},
};
use crate::{
    authorize::{Administer, Authorized, ManageTeam},
    error::{Code, Error, Result},
};

/// No mail goes there, and no identity provider can vouch for it. The address keeps names unique, and signs commits.
const EMAIL_DOMAIN: &str = "service.invalid";

struct Row {
    id: Uuid,
    name: String,
    approvers: Json<Vec<Person>>,
    disabled: bool,
    created_at: Timestamp,
}

impl From<Row> for ServiceAccount {
    fn from(Row { id, name, approvers, disabled, created_at }: Row) -> Self {
        Self { id, name, approvers: approvers.0, disabled, created_at }
    }
}

macro_rules! select_accounts {
    ($filter:literal $(, $argument:expr)*) => {
        sqlx::query_as!(
            Row,
            r#"SELECT id, name, disabled, created_at,
                      (SELECT coalesce(jsonb_agg(jsonb_build_object('id', id, 'name', name) ORDER BY name), '[]')
                       FROM service_approvers JOIN users ON id = user_id WHERE account_id = account.id) AS "approvers!: _"
               FROM users account WHERE service "# + $filter
            $(, $argument)*
        )
    };
}

pub async fn find(db: &PgPool, id: Uuid) -> Result<ServiceAccount> {
    let row = select_accounts!("AND id = $1", id).fetch_optional(db).await?;
    row.map(Into::into).ok_or_else(|| Error::not_found("service account"))
}

/// Oldest first.
pub async fn list(db: &PgPool, _by: &Authorized<Administer>, window: &Window<Uuid>) -> Result<Page<ServiceAccount>> {
    let rows = select_accounts!("AND id > $1 ORDER BY id LIMIT $2", window.after.unwrap_or(Uuid::nil()), window.rows());
    Ok(window.page(rows.fetch_all(db).await?, |row| row.id, ServiceAccount::from))
}

pub async fn create(
    db: &PgPool,
    by: &Authorized<ManageTeam>,
    attempt: Option<&Attempt>,
    name: &str,
    approvers: &[Uuid],
) -> Result<Uuid> {
    let id = Uuid::now_v7();
    let mut transaction = db.begin().await?;
    if let Some(earlier) = earlier_id(&mut transaction, attempt, id).await? {
        return Ok(earlier);
    }
    let insert = sqlx::query!(
        "INSERT INTO users (id, email, name, admin, service) VALUES ($1, $2, $3, false, true)
         ON CONFLICT (email) DO NOTHING",
        id,
        format!("{name}@{EMAIL_DOMAIN}"),
        name,
    );
    if insert.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::new(Code::NameTaken, "Another service account has this name."));
    }
    name_approvers(&mut transaction, by, "service_account.created", id, approvers).await?;
    transaction.commit().await?;
    Ok(id)
}

pub async fn set_approvers(db: &PgPool, by: &Authorized<ManageTeam>, id: Uuid, approvers: &[Uuid]) -> Result<()> {
    let mut transaction = db.begin().await?;
    name_approvers(&mut transaction, by, "service_account.changed", id, approvers).await?;
    Ok(transaction.commit().await?)
}

async fn name_approvers(
    transaction: &mut PgConnection,
    by: &Authorized<ManageTeam>,
    action: &'static str,
    id: Uuid,
    approvers: &[Uuid],
) -> Result<()> {
    let name = sqlx::query_scalar!("SELECT name FROM users WHERE id = $1 AND service FOR NO KEY UPDATE", id);
    let name = name.fetch_optional(&mut *transaction).await?.ok_or_else(|| Error::not_found("service account"))?;
    let people = sqlx::query!(
        "SELECT id, email FROM users WHERE id = ANY($1) AND NOT disabled AND NOT service ORDER BY id FOR SHARE",
        approvers
    );
    let people = people.fetch_all(&mut *transaction).await?;
    if let Some(unknown) = approvers.iter().find(|&&id| people.iter().all(|person| person.id != id)) {
        return Err(Error::invalid(format!("approver_ids: {unknown} is not a person who can sign in.")));
    }
    sqlx::query!(
        "WITH gone AS (DELETE FROM service_approvers WHERE account_id = $1 AND user_id <> ALL($2))
         INSERT INTO service_approvers SELECT $1, unnest($2::uuid[]) ON CONFLICT DO NOTHING",
        id,
        approvers,
    )
    .execute(&mut *transaction)
    .await?;
    let details = json!({"name": name, "approvers": Vec::from_iter(people.into_iter().map(|person| person.email))});
    Entry { owner: Some(id), ..Entry::by(by, action, id, details) }.record(transaction).await
}

//! Each user's choice of classifier.

use agentwire_protocol::api::Classifier;
use serde_json::json;
use sqlx::PgPool;

use super::{Word, audit::Entry};
use crate::{
    authorize::{Authorized, ManageAccount, Owner},
    error::Result,
};

pub async fn of(db: &PgPool, owner: &impl Owner) -> Result<Classifier> {
    let query = sqlx::query_scalar!(
        r#"SELECT classifier AS "classifier: Word<Classifier>" FROM users WHERE id = $1"#,
        owner.owner_id()
    );
    Ok(query.fetch_one(db).await?.0)
}

pub async fn set(db: &PgPool, by: &Authorized<ManageAccount>, classifier: Classifier) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!("UPDATE users SET classifier = $2 WHERE id = $1", by.user_id(), classifier.as_str())
        .execute(&mut *transaction)
        .await?;
    Entry::by(by, "classifier.set", by.user_id(), json!({"classifier": classifier})).record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

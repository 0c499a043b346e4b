//! The admin's prices, for responses that come with no cost of their own.

use agentwire_protocol::api::Price;
use serde_json::json;
use sqlx::PgPool;

use super::audit::Entry;
use crate::{
    authorize::{Administer, Authorized, ReadUsage},
    error::{Code, Error, Result},
};

/// Many times the models that a team uses, and few enough for one answer.
const MAX_PRICES: i64 = 1000;

pub async fn all(db: &PgPool, _by: &Authorized<ReadUsage>) -> Result<Vec<Price>> {
    let rows = sqlx::query_as!(
        Price,
        r#"SELECT model, input::float8 AS "input!", output::float8 AS "output!", cache_read::float8 AS "cache_read!",
                  cache_write::float8 AS "cache_write!"
           FROM model_prices ORDER BY model"#,
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn set(db: &PgPool, by: &Authorized<Administer>, price: &Price) -> Result<()> {
    let mut transaction = db.begin().await?;
    sqlx::query!(
        "INSERT INTO model_prices VALUES ($1, $2::float8, $3::float8, $4::float8, $5::float8)
         ON CONFLICT (model) DO UPDATE SET input = $2, output = $3, cache_read = $4, cache_write = $5",
        price.model,
        price.input,
        price.output,
        price.cache_read,
        price.cache_write,
    )
    .execute(&mut *transaction)
    .await?;
    let count = sqlx::query_scalar!(r#"SELECT count(*) AS "count!" FROM model_prices"#);
    if count.fetch_one(&mut *transaction).await? > MAX_PRICES {
        return Err(Error::new(Code::LimitReached, format!("There are {MAX_PRICES} prices already: remove one.")));
    }
    Entry { subject: None, ..Entry::by(by, "price.set", by.user_id(), json!(price)) }.record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

pub async fn remove(db: &PgPool, by: &Authorized<Administer>, model: &str) -> Result<()> {
    let mut transaction = db.begin().await?;
    let removal = sqlx::query!("DELETE FROM model_prices WHERE model = $1", model);
    if removal.execute(&mut *transaction).await?.rows_affected() == 0 {
        return Err(Error::not_found("price"));
    }
    let entry = Entry::by(by, "price.removed", by.user_id(), json!({"model": model}));
    Entry { subject: None, ..entry }.record(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

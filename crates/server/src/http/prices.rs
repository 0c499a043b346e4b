//! The price table.

use agentwire_protocol::api::{Page, Price};
use axum::{extract::State, http::StatusCode};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::{Json, Path};
use crate::{
    app::App,
    authorize::{Administer, Authorized, ReadUsage},
    error::{Error, Result},
    store::prices,
    validate,
};

/// Far above any model's price, so a higher one is a slip.
pub const MAX_PRICE_USD: f64 = 100_000.0;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_prices, set_price)).routes(routes!(remove_price))
}

/// The prices that estimates use where an agent gives no cost
#[utoipa::path(get, path = "/api/prices", tag = "usage",
    responses((status = 200, description = "All of them", body = Page<Price>)))]
async fn list_prices(State(app): State<App>, by: Authorized<ReadUsage>) -> Result<Json<Page<Price>>> {
    Ok(Json(Page { items: prices::all(app.db(), &by).await?, next_cursor: None }))
}

/// Set one model's price
///
/// It applies to past usage too.
#[utoipa::path(put, path = "/api/prices", tag = "usage", request_body = Price,
    responses((status = 204, description = "Set")))]
async fn set_price(State(app): State<App>, by: Authorized<Administer>, Json(price): Json<Price>) -> Result<StatusCode> {
    let Price { input, output, cache_read, cache_write, .. } = price;
    for (field, usd) in [("input", input), ("output", output), ("cache_read", cache_read), ("cache_write", cache_write)]
    {
        if !(0.0..=MAX_PRICE_USD).contains(&usd) {
            return Err(Error::invalid(format!("{field} must be from 0 to {MAX_PRICE_USD} dollars a million tokens.")));
        }
    }
    let price = Price { model: validate::model(&price.model)?.to_owned(), ..price };
    prices::set(app.db(), &by, &price).await.map(|()| StatusCode::NO_CONTENT)
}

/// Remove one model's price
#[utoipa::path(delete, path = "/api/prices/{model}", tag = "usage", params(("model" = String, Path)),
    responses((status = 204, description = "Removed")))]
async fn remove_price(
    State(app): State<App>,
    by: Authorized<Administer>,
    Path(model): Path<String>,
) -> Result<StatusCode> {
    prices::remove(app.db(), &by, validate::model(&model)?).await.map(|()| StatusCode::NO_CONTENT)
}

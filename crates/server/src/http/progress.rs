//! How far a new user has come, for the portal's first-run checklist.

use agentwire_protocol::api::FirstSteps;
use axum::extract::State;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Json;
use crate::{
    app::App,
    authorize::{Authorized, ManageAccount},
    error::Result,
    store::progress,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_first_steps))
}

/// What the caller has done at least once
#[utoipa::path(get, path = "/api/me/first-steps", tag = "account",
    responses((status = 200, description = "The steps", body = FirstSteps)))]
async fn get_first_steps(State(app): State<App>, by: Authorized<ManageAccount>) -> Result<Json<FirstSteps>> {
    progress::first_steps(app.db(), &by).await.map(Json)
}

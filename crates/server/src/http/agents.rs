//! Which agents the caller can start.

use agentwire_protocol::{
    api::{Agent, Page},
    runner::Call,
};
use axum::extract::State;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::extract::Json;
use crate::{
    app::App,
    authorize::{Authorized, ViewInstances},
    error::Result,
    lifecycle, runners,
};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_agents))
}

/// Each agent: whether it is installed, and whether the caller is signed in to it
#[utoipa::path(get, path = "/api/agents", tag = "instances", responses((status = 200, description = "All of them", body = Page<Agent>)))]
async fn list_agents(State(app): State<App>, by: Authorized<ViewInstances>) -> Result<Json<Page<Agent>>> {
    let variables = lifecycle::variables_of(&app, &by).await?;
    Ok(Json(Page { items: runners::call(&app, &by, Call::Agents { variables }).await?, next_cursor: None }))
}
